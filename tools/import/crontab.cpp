#include "crontab.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>
#include <libxml/chvalid.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <utility>

namespace detent::import {
namespace {

constexpr std::size_t most_variables = 1000;

/// Whether XML can hold it: UTF-8 with no control characters.
bool is_xml_text(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    UChar32 character = 0;
    U8_NEXT(bytes, at, text.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (!xmlIsCharQ(character)) return false;
  }
  return true;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return quoted ? text.substr(1, text.size() - 2) : text;
}

/// A comment that is a column heading, a ruler, or a line that was switched off describes no job.
bool is_description(std::string_view comment) {
  if (as_setting(comment) || comment.starts_with('@') || comment.starts_with('!')) return false;
  if (comment.find_first_not_of("#-=*|. \t") == comment.npos) return false;
  const std::string first = lower(take_word(comment));
  const std::string second = lower(take_word(comment));
  const auto is_field = [](const std::string& word) {
    return !word.empty() && word.find_first_not_of("0123456789*/,-") == word.npos;
  };
  return !(is_field(first) && is_field(second)) && !(first == "m" && second == "h");
}

/// The first line that only supercronic could have run: one with seconds, or with a sixth field that names a
/// year.
std::optional<int> find_supercronic_line(std::string_view text) {
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    if (line.starts_with('#') || as_setting(line)) continue;
    const std::size_t count = count_supercronic_fields(line);
    for (std::size_t i = 1; count == 6 && i < count; ++i) take_word(line);
    if (count == 7 || (count == 6 && !line.starts_with('*') && !line.starts_with('?'))) return number;
  }
  return std::nullopt;
}

bool reads_variable(Cron cron, std::string_view name) {
  return cron != Cron::busybox || name == "MAILTO" || name == "PATH" || name == "SHELL";
}
bool reads_zone(Cron cron) { return cron != Cron::debian && cron != Cron::busybox; }
bool reads_delay(Cron cron) { return cron == Cron::any || cron == Cron::cronie; }
bool overlaps_runs(Cron cron) { return cron != Cron::busybox && cron != Cron::supercronic; }

class CrontabReader {
 public:
  CrontabReader(bool has_user_column, const Readings& readings, Plan& plan)
      : has_user_column_(has_user_column), readings_(readings), cron_(readings.taken()), plan_(plan) {}

  void read(std::string_view text) {
    if (cron_ == Cron::supercronic) {
      // It gives every job the last value of each variable, so these come first.
      read_lines(text, [](std::string_view line) { return !line.starts_with('#') && as_setting(line); });
      read_lines(text, [](std::string_view line) { return line.starts_with('#') || !as_setting(line); });
    } else {
      read_lines(text, [](std::string_view) { return true; });
    }
  }

 private:
  void read_lines(std::string_view text, const auto& is_wanted) {
    for (line_ = 1; !text.empty(); ++line_) {
      const std::string_view line = take_line(text);
      read_line(is_wanted(line) ? line : "");
    }
  }

  void read_line(std::string_view text) {
    if (text.starts_with('#')) return read_comment(text);
    plan_.errors.check(line_, [&] { read_entry(text); });
    description_.clear();
  }

  void read_comment(std::string_view text) {
    text = trim(text.substr(std::min(text.find_first_not_of('#'), text.size())));
    if (!is_xml_text(text)) return plan_.note(line_, "the comment is left out, since it is not UTF-8 text");
    if (is_description(text)) {
      if (description_.size() + text.size() >= limits::text_bytes) return;
      description_.append(description_.empty() ? "" : " ").append(text);
    } else if (text.find_first_not_of("#-= \t") != text.npos) {
      description_.clear();  // What came before was about this line.
    }
  }

  void read_entry(std::string_view text) {
    if (text.empty()) return;
    if (text.size() > limits::text_bytes) {
      throw InvalidInput(fmt::format("over the limit of {} bytes in one line", limits::text_bytes));
    }
    if (!is_xml_text(text)) {
      throw InvalidInput("the line is not UTF-8, or holds a control character");
    }
    if (const auto setting = as_setting(text)) return read_setting(*setting);
    read_job(text);
  }

  void read_setting(const Setting& setting) {
    const auto [name, value] = setting;
    if (name == "CRON_TZ") {
      read_zone(value);
    } else if (name == "RANDOM_DELAY") {
      read_delay(value);
    } else if (!reads_variable(cron_, name)) {
      plan_.note(line_, fmt::format("{} is left out, since BusyBox reads only MAILTO, PATH and SHELL", name));
    }
    if (!reads_variable(cron_, name)) return;
    if (!plan_.tasks.empty() && name != "MAILTO" && !std::exchange(has_compared_reach_, true)) {
      readings_.compare(line_, fmt::format("{}, like any variable,", name), [&](Cron cron) {
        if (!reads_variable(cron, name)) return "is ignored";
        return cron == Cron::supercronic ? "also applies to the jobs above"
                                         : "applies only to the jobs below";
      });
    }
    if (name == "MAILTO" && !value.empty()) {
      plan_.note(line_,
                 fmt::format("MAILTO: no mail is sent to {}; output is kept with each run, and a timer "
                             R"(with <after task="*" outcome="failed"/> can send alerts)",
                             value));
    }
    variables_[std::string(name)] = value;
    if (variables_.size() > most_variables) {
      throw InvalidInput(fmt::format("over the limit of {} variables", most_variables));
    }
  }

  void read_zone(std::string_view name) {
    if (reads_zone(cron_)) zone_ = name.empty() ? "" : Zone::named(name).name();
    readings_.compare(line_, "CRON_TZ", [](Cron cron) {
      return reads_zone(cron) ? "sets the timers' zone" : "moves no schedule";
    });
  }

  void read_delay(std::string_view minutes) {
    if (reads_delay(cron_)) jitter_ = parse_duration(fmt::format("{}m", minutes));
    readings_.compare(line_, "RANDOM_DELAY",
                      [](Cron cron) { return reads_delay(cron) ? "delays the jobs" : "delays nothing"; });
  }

  void read_job(std::string_view text) {
    if (text.starts_with('-')) text.remove_prefix(1);  // cronie's mark for "keep out of syslog"
    if (cron_ == Cron::busybox && text.ends_with('\\')) {
      throw InvalidInput("BusyBox joins a line that ends in a backslash to the next; write them as one line");
    }
    const std::optional<std::string> schedule = take_schedule(text);
    refuse_extra_field(text);

    Task task{.description = description_, .env = variables_};
    if (overlaps_runs(cron_)) {
      task.concurrency = Task::unlimited;
    } else {
      task.overlap = Overlap::skip;
    }
    task.shell = variable("SHELL", "");
    if (cron_ != Cron::supercronic) task.dir = variable("HOME", "~");
    if (has_user_column_) task.user = take_user(text);
    if (text.starts_with("-n ")) {
      take_word(text);
      plan_.note(line_, "-n is left out, since no mail is sent");
    }
    task.name = names_.take(name_of_command(read_cron_command(text, task, line_, readings_)));
    note_differences(text);

    if (schedule) {
      Trigger trigger{.task = task.name, .schedule = *schedule, .zone = zone_, .jitter = jitter_};
      trigger.misfire = schedule == "@reboot" ? MisfirePolicy::fire_once : MisfirePolicy::skip;
      plan_.add(Timer{std::move(trigger)}, line_);
    }
    plan_.add(std::move(task), line_);
  }

  std::optional<std::string> take_schedule(std::string_view& text) {
    if (text.starts_with('@')) {
      std::string name = lower(take_word(text));
      if (name == "@reboot") plan_.note(line_, "@reboot runs each time Detent starts, not only after a boot");
      Schedule::parse(name);
      return name;
    }
    const bool starts_with_minute = text.find_first_of("0123456789*~?H") == 0;
    CronFields fields(cron_ == Cron::supercronic ? count_supercronic_fields(text) : 5);
    for (std::string& field : fields) field = take_word(text);
    if (!starts_with_minute || text.empty()) {
      throw InvalidInput("expected five time fields and a command, or NAME=value");
    }
    if (fields.size() == 6)
      plan_.note(line_, "as in supercronic, six fields start with the minute and end with the year");
    return read_crontab_times(fields, line_, readings_, plan_);
  }

  /// A line with more time fields than are read would run at the wrong times, with the rest in its command.
  void refuse_extra_field(std::string_view text) const {
    const std::string_view word = take_word(text);
    if (text.empty() || !is_time_field(word)) return;
    // There are users and programs called `mon` or `sun`, and users are known by number too.
    const std::string_view plain =
        has_user_column_ ? "abcdefghijklmnopqrstuvwxyz0123456789" : "abcdefghijklmnopqrstuvwxyz";
    if (word.find_first_not_of(plain) == word.npos) {
      if (has_user_column_) return;
      return plan_.note(line_,
                        fmt::format("'{}' is taken for the command, not for a sixth time field", word));
    }
    throw InvalidInput(fmt::format(
        "{} is one time field too many for {}; if the first is seconds, add '*' for the year after the "
        "sixth, and import with --cron supercronic, which otherwise takes a sixth field for the year",
        excerpt(word), label_of(cron_)));
  }

  static std::string_view take_user(std::string_view& text) {
    const std::string_view user = take_word(text);
    if (text.empty() || user.find_first_of("/$=") != user.npos) {
      throw InvalidInput("expected a user and then a command; leave out --system for a user's own crontab");
    }
    return user;
  }

  void note_differences(std::string_view command) {
    if (starts_background_job(command)) {
      plan_.note(line_,
                 "what is left in the background is stopped when the shell exits; start it with setsid");
    }
    if (!has_user_column_ && take_word(command) == "root") {
      plan_.note(line_, "the command starts with 'root'; if that is a user, import the file with --system");
    }
  }

  std::string variable(std::string_view name, std::string_view otherwise) const {
    const auto found = variables_.find(name);
    return std::string(found == variables_.end() || found->second.empty() ? otherwise : found->second);
  }

  bool has_user_column_;
  const Readings& readings_;
  Cron cron_;
  Plan& plan_;
  int line_ = 0;
  UniqueNames names_;
  std::string description_;  ///< The comment lines just above this one.
  Params variables_;
  std::string zone_;
  Duration jitter_{};
  bool has_compared_reach_ = false;
};

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return trim(line);
}

std::optional<Setting> as_setting(std::string_view line) {
  const auto equals = line.find('=');
  if (equals == line.npos) return std::nullopt;
  const std::string_view name = unquoted(trim(line.substr(0, equals)));
  if (name.empty() || name.find_first_of(" \t") != name.npos) return std::nullopt;
  return Setting{name, unquoted(trim(line.substr(equals + 1)))};
}

void read_crontab(std::string_view text, const Options& options, Plan& plan) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  refuse_other_formats(text, plan.errors);

  Cron cron = options.cron;
  if (options.system && (cron == Cron::busybox || cron == Cron::supercronic)) {
    plan.errors.fail(1, fmt::format("{} has no user column; leave out --system", label_of(cron)));
  }
  if (const auto line = cron == Cron::any && !options.system ? find_supercronic_line(text) : std::nullopt) {
    cron = Cron::supercronic;
    plan.note(*line, "only supercronic has seconds and years, so the whole file is read as it reads it");
  }
  const Readings readings(cron, plan);
  CrontabReader(options.system, readings, plan).read(text);
}

}  // namespace detent::import
