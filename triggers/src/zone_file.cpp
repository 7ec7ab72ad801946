#include "zone_file.hpp"

#include <detent/error.hpp>
#include <detent/text.hpp>

#include <fmt/core.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace detent::triggers {
namespace {

/// Reads a file's fields in order. Throws std::out_of_range past the end.
class ZoneBytes {
 public:
  explicit ZoneBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_ = rest_.substr(size);
    return taken;
  }

  template <class Integer>
  Integer number() {
    std::uint64_t value = 0;
    for (const char byte : take(sizeof(Integer))) value = value << 8 | static_cast<unsigned char>(byte);
    return static_cast<Integer>(value);
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// One data block, cut into its tables.
struct ZoneBlock {
  std::string_view times;
  std::string_view type_indexes;
  std::string_view types;
  std::string_view abbreviations;

  static constexpr std::size_t type_bytes = 6;

  ZoneBlock(ZoneBytes& in, std::size_t time_bytes) {
    in.take(20);  // The magic, the version and padding.
    const auto count = [&]() -> std::size_t { return in.number<std::uint32_t>(); };
    const std::size_t universal_flags = count();
    const std::size_t standard_flags = count();
    const std::size_t leap_seconds = count();
    const std::size_t time_count = count();
    const std::size_t type_count = count();
    const std::size_t abbreviation_bytes = count();
    times = in.take(time_count * time_bytes);
    type_indexes = in.take(time_count);
    types = in.take(type_count * type_bytes);
    abbreviations = in.take(abbreviation_bytes);
    in.take(leap_seconds * (time_bytes + 4) + standard_flags + universal_flags);
  }

  OffsetChange change(Instant at, std::size_t type_index) const {
    ZoneBytes type(types.substr(type_index * type_bytes));
    const chrono::seconds offset(type.number<std::int32_t>());
    type.take(1);  // Whether it is summer time.
    const std::string_view name = abbreviations.substr(type.number<std::uint8_t>());
    return {at, offset, std::string(name.substr(0, name.find('\0')))};
  }
};

ZoneHistory parse_zone_file(std::string_view bytes) {
  ZoneBytes in(bytes);
  ZoneBlock block(in, 4);
  const bool wide = bytes[4] != '\0';  // Later versions repeat the block with 64-bit times.
  if (wide) block = ZoneBlock(in, 8);

  ZoneHistory history{{block.change(earliest_instant, 0)}};
  ZoneBytes times(block.times);
  for (const char type : block.type_indexes) {
    const chrono::sys_seconds at(
        chrono::seconds(wide ? times.number<std::int64_t>() : times.number<std::int32_t>()));
    const Instant held = std::clamp(at, chrono::floor<chrono::seconds>(earliest_instant),
                                    chrono::floor<chrono::seconds>(latest_instant));
    history.changes.push_back(block.change(held, static_cast<unsigned char>(type)));
  }
  if (wide) {
    in.take(1);  // The rule stands between two line ends.
    history.closing_rule = in.take(in.rest().find('\n'));
  }
  return history;
}

}  // namespace

std::optional<ZoneHistory> read_zone_file(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest_file = 1 << 20;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > largest_file) return std::nullopt;
  std::string bytes(size, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
  if (!bytes.starts_with("TZif")) return std::nullopt;
  try {
    return parse_zone_file(bytes);
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

std::int64_t read_release(const std::filesystem::path& folder) {
  // The first starts with `# version 2025b`. The second, on BSD and macOS, holds only `2025b`.
  for (const char* name : {"tzdata.zi", "+VERSION"}) {
    std::string line;
    std::getline(std::ifstream(folder / name), line);
    std::istringstream in(line.substr(line.rfind(' ') + 1));
    int year = 0;
    if (char letter = 0; in >> year >> letter && letter >= 'a' && letter <= 'z') {
      return std::int64_t{year} * 100 + (letter - 'a' + 1);
    }
  }
  return 0;
}

std::optional<std::string> read_link_target(const std::filesystem::path& folder, std::string_view name) {
  std::ifstream source(folder / "tzdata.zi");
  for (std::string line; std::getline(source, line);) {
    if (!line.starts_with("L ")) continue;
    const std::vector<std::string_view> words = split(line, " ");  // L TARGET NAME
    if (words.size() == 3 && lower(words[2]) == name) return std::string(words[1]);
  }
  return std::nullopt;
}

std::string history_text(const ZoneHistory& history) {
  std::string text = history.closing_rule;
  for (const OffsetChange& change : history.changes) {
    text += fmt::format("\n{} {} {}", change.at.time_since_epoch().count(), change.offset.count(),
                        change.abbreviation);
  }
  return text;
}

ZoneHistory parse_history(std::string_view text) {
  std::istringstream in{std::string(text)};
  ZoneHistory history;
  std::getline(in, history.closing_rule);
  for (std::int64_t at = 0, offset = 0; in >> at >> offset && in.get() == ' ';) {
    history.changes.push_back({bounded(Instant(Duration(at))), chrono::seconds(offset), ""});
    std::getline(in, history.changes.back().abbreviation);
  }
  if (!in.eof() || history.changes.empty()) throw InvalidInput("the zone's saved rules are damaged");
  return history;
}

}  // namespace detent::triggers
