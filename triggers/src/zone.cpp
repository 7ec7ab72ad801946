#include "spelling.hpp"
#include "words.hpp"
#include "zone_file.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace detent {
namespace triggers {
namespace {

namespace fs = std::filesystem;

/// Each is kept for good, and there is no end to the POSIX rules that can be written.
constexpr std::size_t most_zones = 5000;

fs::path zone_folder() {
  const char* folder = std::getenv("TZDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

/// Where the file is within the zone folder, once links are followed.
std::string true_name(const fs::path& file) {
  std::error_code error;
  return fs::canonical(file, error).lexically_relative(fs::canonical(zone_folder(), error));
}

bool made_of(std::string_view text, std::string_view symbols) {
  return std::ranges::all_of(lower(text), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || symbols.contains(c);
  });
}

/// With no dot and no leading slash, a name cannot leave the zone folder. The capital also rules out what is
/// there but is not the same zone everywhere: `localtime`, `posixrules` and `right/`.
bool is_iana_name(std::string_view name) {
  return !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && made_of(name, "/_+-") && !name.contains("//");
}

/// Every installed zone, with true names before the links to them.
std::vector<std::string> list_zone_names() {
  const fs::path folder = zone_folder();
  std::vector<std::pair<bool, std::string>> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, error)) {
    std::string name = entry.path().lexically_relative(folder);
    if (is_iana_name(name) && entry.is_regular_file(error)) found.emplace_back(entry.is_symlink(error), name);
  }
  std::ranges::sort(found);
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& [is_link, name] : found) names.push_back(std::move(name));
  return names;
}

std::optional<chrono::seconds> fixed_offset_named(std::string_view name) {
  const std::string cleaned = plain(name);
  if (cleaned == "etc/utc") return 0s;
  if (made_of(cleaned, "+-: ")) {
    Scanner in(cleaned);
    if (const auto offset = read_offset(in); in.done()) return offset;
  }
  return std::nullopt;
}

/// Differs once a file has been replaced or written to.
using FileStamp = std::tuple<dev_t, ino_t, off_t, time_t, long>;

FileStamp stamp_of(const fs::path& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  return {file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
}

/// Finds zones, and remembers each answer so that asking again costs one look-up.
class ZoneRegistry {
 public:
  static ZoneRegistry& instance() {
    static auto* const registry = new ZoneRegistry;  // Never destroyed: threads may outlive `main`.
    return *registry;
  }

  const Zone::Rules& named(std::string_view name) {
    const std::lock_guard lock(mutex_);
    return remembered(by_spelling_, name, [&] {
      return reading("zone", name, longest_value, [&] { return &find(trim(name)); });
    });
  }

  const Zone::Rules& local() {
    const char* variable = std::getenv("TZ");
    const std::string_view setting = variable != nullptr ? variable : ":/etc/localtime";
    const std::lock_guard lock(mutex_);
    return remembered(by_setting_, setting, [&] {
      return reading("TZ", setting, longest_rules, [&] { return &find_setting(setting); });
    });
  }

  const Zone::Rules* reread(const std::string& name) {
    if (!is_iana_name(name)) return nullptr;
    const FileStamp stamp = stamp_of(zone_folder() / name);
    const std::lock_guard lock(mutex_);
    File& file = files_[name];
    if (file.stamp == stamp) return file.rules;
    file = {stamp, nullptr};
    try {
      file.rules = installed(name);
    } catch (const InvalidInput&) {
      // As good as missing.
    }
    return file.rules;
  }

  const Zone::Rules& restore(const std::string& name, std::string_view saved) {
    const std::lock_guard lock(mutex_);
    const auto known = zones_.find({name, std::string(saved)});
    return known != zones_.end() ? known->second : keep(name, parse_history(saved), std::string(saved));
  }

 private:
  struct File {
    FileStamp stamp;
    const Zone::Rules* rules = nullptr;
  };
  using Answers = std::map<std::string, const Zone::Rules*, std::less<>>;

  template <class Find>
  static const Zone::Rules& remembered(Answers& answers, std::string_view key, const Find& find) {
    if (const auto known = answers.find(key); known != answers.end()) return *known->second;
    return *answers.emplace(key, find()).first->second;
  }

  const Zone::Rules& keep(const std::string& name, const ZoneHistory& history,
                          const std::string& saved = {}) {
    return zones_.try_emplace({name, saved}, name, history, saved).first->second;
  }

  /// Keeps what was read from a file, and makes it the answer wherever an earlier reading was.
  const Zone::Rules& keep_file(const std::string& name, const ZoneHistory& history) {
    const Zone::Rules& rules = keep(name, history, history_text(history));
    for (Answers* answers : {&by_spelling_, &by_setting_}) {
      for (auto& [key, answer] : *answers) {
        if (answer->name() == name) answer = &rules;
      }
    }
    return rules;
  }

  const Zone::Rules& fixed(chrono::seconds offset) {
    const std::string name = offset == 0s ? "UTC" : offset_text(offset);
    return keep(name, {{{earliest_instant, offset, name}}});
  }

  const Zone::Rules* installed(const std::string& name) {
    const auto history = is_iana_name(name) ? read_zone_file(zone_folder() / name) : std::nullopt;
    return history ? &keep_file(name, *history) : nullptr;
  }

  /// Listed only when a name is not found as it was written.
  const std::vector<std::string>& names() {
    std::vector<std::string>& listed = names_[zone_folder()];
    if (listed.empty()) listed = list_zone_names();
    return listed;
  }

  const Zone::Rules& find(std::string_view name) {
    if (const auto offset = fixed_offset_named(name)) return fixed(*offset);
    if (const Zone::Rules* rules = installed(std::string(name))) return *rules;

    std::string wanted = plain(name);
    std::ranges::replace(wanted, ' ', '_');
    for (const std::string& known : names()) {
      if (known.size() != wanted.size() || lower(known) != wanted) continue;
      if (const Zone::Rules* rules = installed(known)) return *rules;
    }
    // In a POSIX rule, a digit comes before any slash.
    if (made_of(name, "<>+-,./:") && name.find_first_of("0123456789") < name.find('/')) {
      if (zones_.size() >= most_zones && !zones_.contains({std::string(name), ""})) {
        throw InvalidInput(fmt::format("over the limit of {} different zones", most_zones));
      }
      return keep(std::string(name), {.closing_rule = std::string(name)});
    }
    throw InvalidInput("no such time zone" + advice(wanted));
  }

  std::string advice(const std::string& wanted) {
    if (names().empty()) return "; no zones are installed in " + zone_folder().string() + " (install tzdata)";
    if (const auto current = read_link_target(zone_folder(), wanted)) {
      return "; that is an old name, so write '" + *current + "', or install tzdata-legacy";
    }
    const std::string city = "/" + wanted.substr(wanted.rfind('/') + 1);
    for (const std::string& known : names()) {
      if (lower(known).ends_with(city)) return "; did you mean '" + known + "'?";
    }
    // Abbreviations that are one letter apart are different zones, not slips.
    const std::string likely = wanted.size() > 4 ? suggestion(wanted, names()) : "";
    return likely.empty() ? "; write a name such as Asia/Shanghai, or an offset such as +08:00" : likely;
  }

  /// Reads `TZ` as the C library does.
  const Zone::Rules& find_setting(std::string_view setting) {
    if (setting.starts_with(':')) setting.remove_prefix(1);
    if (setting.empty()) return fixed(0s);
    if (setting.starts_with('/')) return identify(setting);
    if (setting == "localtime" || setting.starts_with("posix/")) return identify(zone_folder() / setting);
    // Here `UTC+8` is a POSIX rule, and those count westwards.
    if (const auto offset = fixed_offset_named(setting); offset && is_iana_name(setting.substr(0, 3))) {
      return fixed(-*offset);
    }
    return find(trim(setting));
  }

  /// The zone in a file, under a name that means the same on other machines.
  const Zone::Rules& identify(const fs::path& path) {
    const std::optional<ZoneHistory> history = read_zone_file(path);
    std::error_code error;
    if (!history && path == "/etc/localtime" && !fs::exists(path, error)) return fixed(0s);
    if (!history) throw InvalidInput("not a readable zone file");
    const bool has_summer_time = history->closing_rule.contains(',');
    if (history->changes.size() == 1 && !has_summer_time) return fixed(history->changes[0].offset);

    // A file that is mounted over a container's /etc/localtime lands on the link's target, Etc/UTC.
    const auto is_called = [&](const std::string& name) {
      const fs::path file = zone_folder() / name;
      return is_iana_name(name) && read_zone_file(file) == history && !true_name(file).starts_with("Etc/");
    };
    if (const std::string name = true_name(path); is_called(name)) return keep_file(name, *history);
    if (const auto name = std::ranges::find_if(names(), is_called); name != names().end()) {
      return keep_file(*name, *history);
    }
    // A file from another release of the database: its closing rule holds from now on.

    return has_summer_time ? find(history->closing_rule) : fixed(history->changes.back().offset);
  }

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Zone::Rules> zones_;  ///< By name and saved rules.
  std::map<std::string, File> files_;
  Answers by_spelling_;
  Answers by_setting_;
  std::map<fs::path, std::vector<std::string>> names_;  ///< By folder.
};

}  // namespace
}  // namespace triggers

Zone Zone::named(std::string_view name) { return Zone(triggers::ZoneRegistry::instance().named(name)); }

Zone Zone::local() { return Zone(triggers::ZoneRegistry::instance().local()); }

Zone Zone::utc() {
  static const Zone zone = named("UTC");
  return zone;
}

std::optional<Zone> Zone::installed(const std::string& name) {
  const Rules* rules = triggers::ZoneRegistry::instance().reread(name);
  return rules != nullptr ? std::optional(Zone(*rules)) : std::nullopt;
}

std::filesystem::path Zone::installed_folder() { return triggers::zone_folder(); }

std::int64_t Zone::installed_release() { return triggers::read_release(triggers::zone_folder()); }

Zone Zone::restore(const std::string& name, std::string_view saved) {
  return Zone(triggers::ZoneRegistry::instance().restore(name, saved));
}

const std::string& Zone::name() const { return rules_->name(); }
const std::string& Zone::saved() const { return rules_->saved(); }

std::chrono::seconds Zone::offset_at(Instant instant) const {
  return rules_->period_at(triggers::bounded(instant)).offset;
}

}  // namespace detent
