// What the rest of a crontab's line means to each cron.

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "crontab.hpp"

namespace detent::import {
namespace {

bool reads_percent(Cron cron) { return cron != Cron::busybox && cron != Cron::supercronic; }
bool halves_backslashes(Cron cron) { return cron == Cron::any || cron == Cron::debian; }

/// The command, and then the lines of its input: a `%` with no backslash ends each.
std::vector<std::string> pieces_in(Cron cron, std::string_view text) {
  if (cron == Cron::busybox) text = text.substr(0, text.find('#'));
  if (!reads_percent(cron)) return {std::string(text)};
  std::vector<std::string> pieces(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      pieces.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size()) {
      ++i;
      const bool is_halved = text[i] == '\\' && pieces.size() == 1 && halves_backslashes(cron);
      if (text[i] != '%' && !is_halved) pieces.back() += '\\';
    }
    pieces.back() += text[i];
  }
  return pieces;
}

/// What a command holds that the crons read differently, and that makes a difference to the shell.
struct Disputed {
  explicit Disputed(std::string_view text) {
    char quote = 0;
    for (std::size_t i = 0; i < text.size() && !percent; ++i) {
      const char c = text[i];
      if (c == '%') percent = true;
      if (c == '#' && (quote != 0 || (i > 0 && text[i - 1] != ' ' && text[i - 1] != '\t'))) hash = true;
      if ((c == '\'' || c == '"') && (quote == 0 || quote == c)) quote = quote == 0 ? c : '\0';
      if (c != '\\' || i + 1 == text.size() || (quote == '\'' && text[i + 1] == quote)) continue;
      ++i;
      if (text[i] == '\\') double_backslash = true;
      if (text[i] == '%' && quote != 0) quoted_percent = true;
      if (text[i] == '#') hash = true;
    }
  }

  bool percent = false;
  bool quoted_percent = false;  ///< Outside quotes, the shell drops the backslash of `\%` if cron has not.
  bool double_backslash = false;
  bool hash = false;  ///< One that starts no comment.
};

void compare_readings(std::string_view text, int line, const Readings& readings) {
  const Disputed disputed(text);
  if (disputed.percent) {
    readings.compare(line, "'%'", [](Cron cron) {
      return reads_percent(cron) ? R"(ends the command and starts its input (a plain one is \%))"
                                 : "is an ordinary character";
    });
  }
  if (disputed.quoted_percent) {
    readings.compare(line, R"('\%' in quotes)",
                     [](Cron cron) { return reads_percent(cron) ? "becomes '%'" : "keeps its backslash"; });
  }
  if (disputed.double_backslash) {
    readings.compare(line, R"('\\')", [](Cron cron) {
      return halves_backslashes(cron) ? "becomes one backslash" : "stays two backslashes";
    });
  }
  if (disputed.hash) {
    readings.compare(line, "'#'", [](Cron cron) {
      return cron == Cron::busybox ? "ends the command" : "is passed to the shell";
    });
  }
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string_view(R"('\'')") : std::string_view(&c, 1);
  return quoted + "'";
}

void add_input(const std::vector<std::string>& input, Task& task) {
  constexpr std::array<std::string_view, 7> posix_shells{"", "ash", "bash", "dash", "ksh", "sh", "zsh"};
  std::string end_mark = "EOF";
  for (int n = 2; std::ranges::contains(input, end_mark); ++n) end_mark = fmt::format("EOF{}", n);
  const std::string here_document = fmt::format("<<'{0}'\n{1}\n{0}", end_mark, fmt::join(input, "\n"));
  if (std::ranges::contains(posix_shells, std::filesystem::path(task.shell).filename().string())) {
    task.command = fmt::format("exec {}\n{}", here_document, task.command);
  } else {
    task.command =
        fmt::format("exec {} -c {} {}", shell_quoted(task.shell), shell_quoted(task.command), here_document);
    task.shell.clear();
  }
}

}  // namespace

std::string read_cron_command(std::string_view text, Task& task, int line, const Readings& readings) {
  std::vector<std::string> input = pieces_in(readings.taken(), text);
  std::string command(trim(input.front()));
  if (command.empty()) throw InvalidInput("the line has no command");
  compare_readings(text, line, readings);

  task.command = command;
  input.erase(input.begin());
  if (!input.empty() && input.back().empty()) input.pop_back();  // A last `%` only ends the last line.
  if (!input.empty()) add_input(input, task);
  return command;
}

bool starts_background_job(std::string_view command) {
  if (command.contains("setsid") || command.ends_with("wait")) return false;
  const bool ends_with_one = command.ends_with('&') && !command.ends_with("\\&");
  return ends_with_one || command.contains(" & ") || command.contains(" &)");
}

}  // namespace detent::import
