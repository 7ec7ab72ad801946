#include "crontab.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>
#include <libxml/chvalid.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "cron_expression.hpp"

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

struct Setting {
  std::string_view name;
  std::string_view value;
};

/// `NAME = value`, either side perhaps in quotes. cron expands nothing in the value.
std::optional<Setting> as_setting(std::string_view line) {
  const auto equals = line.find('=');
  if (equals == line.npos) return std::nullopt;
  const std::string_view name = unquoted(trim(line.substr(0, equals)));
  if (name.empty() || name.find_first_of(" \t") != name.npos) return std::nullopt;
  return Setting{name, unquoted(trim(line.substr(equals + 1)))};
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

class CrontabReader {
 public:
  CrontabReader(bool has_user_column, Plan& plan) : has_user_column_(has_user_column), plan_(plan) {}

  void read_line(std::string_view text) {
    ++line_;
    text = trim(text);
    if (text.starts_with('#')) return read_comment(text);
    plan_.errors.check(line_, [&] { read_entry(text); });
    description_.clear();
  }

 private:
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
    if (name == "CRON_TZ") zone_ = value.empty() ? "" : Zone::named(value).name();
    if (name == "RANDOM_DELAY") jitter_ = parse_duration(fmt::format("{}m", value));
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

  void read_job(std::string_view text) {
    if (text.starts_with('-')) text.remove_prefix(1);  // cronie's mark for "keep out of syslog"
    const std::optional<std::string> schedule = take_schedule(text);

    Task task{.description = description_, .concurrency = Task::unlimited, .env = variables_};
    task.shell = variable("SHELL", "");
    task.dir = variable("HOME", "~");
    if (has_user_column_) task.user = take_user(text);
    if (text.starts_with("-n ")) {
      take_word(text);
      plan_.note(line_, "-n is left out, since no mail is sent");
    }
    if (set_cron_command(text, task)) {
      plan_.note(line_,
                 R"(as in cron, the command ends at '%' and the rest is its input; a plain one is \%)");
    }
    if (task.command.empty()) throw InvalidInput("the line has no command");
    task.name = names_.take(name_of_command(text));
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
    const bool starts_with_minute = text.find_first_of("0123456789*~") == 0;
    std::vector<std::string> fields(5);
    for (std::string& field : fields) field = take_word(text);
    if (!starts_with_minute || text.empty()) {
      throw InvalidInput("expected five time fields and a command, or NAME=value");
    }
    return carry_cron(std::move(fields), line_, plan_);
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
  Plan& plan_;
  int line_ = 0;
  UniqueNames names_;
  std::string description_;  ///< The comment lines just above this one.
  Params variables_;
  std::string zone_;
  Duration jitter_{};
};

}  // namespace

void read_crontab(std::string_view text, bool has_user_column, Plan& plan) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    plan.errors.fail(1, "the file is UTF-16; a crontab must be saved as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  CrontabReader reader(has_user_column, plan);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    reader.read_line(line);
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
}

}  // namespace detent::import
