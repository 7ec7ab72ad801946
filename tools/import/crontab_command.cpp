#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "cron_expression.hpp"
#include "crontab.hpp"

namespace detent::import {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Cuts `text` at each `%` that has no backslash. As in Vixie cron, `\%` is `%`, and in the first piece,
/// which is the command, `\\` is `\`.
std::vector<std::string> split_at_percent(std::string_view text) {
  std::vector<std::string> pieces(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      pieces.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size()) {
      ++i;
      if (text[i] != '%' && (text[i] != '\\' || pieces.size() > 1)) pieces.back() += '\\';
    }
    pieces.back() += text[i];
  }
  return pieces;
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string_view(R"('\'')") : std::string_view(&c, 1);
  return quoted + "'";
}

/// The letters, digits and the like of a word, with a dash for each run of anything else.
std::string slug(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string name;
  for (const char c : word.substr(0, longest)) {
    if (c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      name += c;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

/// Whether a word of a command only leads up to the program that matters.
bool is_launcher(std::string_view word) {
  const std::string_view program = base_name(word);
  return program.starts_with('$') || word.starts_with('-') || word.contains('=') ||
         program.starts_with("python") || program.ends_with(".lock") || slug(program).empty() ||
         word.find_first_not_of("0123456789smh") == word.npos ||
         is_one_of(program, {"bash", "bundle", "chronic", "env", "exec", "flock", "ionice", "nice", "node",
                             "nohup", "perl", "php", "ruby", "setsid", "sh", "sudo", "timeout"});
}

/// The program of one simple command, with its first argument if that is a plain word.
std::string name_of_step(std::string_view step) {
  std::string_view word = take_word(step);
  if (is_one_of(word, {"{", "else", "if", "then"})) word = take_word(step);
  if (is_one_of(word, {".", "[", "cd", "command", "export", "fi", "sleep", "source", "test"})) return "";
  while (!word.empty() && is_launcher(word)) {
    if (word == "-u") take_word(step);
    word = take_word(step);
  }
  const std::string_view program = base_name(word);
  const std::string name = slug(program.substr(0, program.find('.', 1)));
  const std::string_view argument = take_word(step);
  const bool plain = !is_launcher(argument) && argument.find_first_of("/$'\"`") == argument.npos;
  return plain ? name + "-" + slug(argument) : name;
}

}  // namespace

bool set_cron_command(std::string_view text, Task& task) {
  std::vector<std::string> input = split_at_percent(text);
  task.command = trim(input.front());
  input.erase(input.begin());
  if (!input.empty() && input.back().empty()) input.pop_back();  // A last `%` only ends the last line.
  if (input.empty() || task.command.empty()) return false;

  std::string end_mark = "EOF";
  for (int n = 2; std::ranges::contains(input, end_mark); ++n) end_mark = fmt::format("EOF{}", n);
  const std::string here_document = fmt::format("<<'{0}'\n{1}\n{0}", end_mark, fmt::join(input, "\n"));
  if (is_one_of(base_name(task.shell), {"", "ash", "bash", "dash", "ksh", "sh", "zsh"})) {
    task.command = fmt::format("exec {}\n{}", here_document, task.command);
  } else {
    task.command =
        fmt::format("exec {} -c {} {}", shell_quoted(task.shell), shell_quoted(task.command), here_document);
    task.shell.clear();
  }
  return true;
}

std::string name_of_command(std::string_view command) {
  while (!command.empty()) {
    const std::string_view step = command.substr(0, command.find_first_of(";&|()%"));
    if (std::string name = name_of_step(step.substr(0, step.find_first_of("<>#"))); !name.empty())
      return name;
    command.remove_prefix(std::min(step.size() + 1, command.size()));
  }
  return "job";
}

bool starts_background_job(std::string_view command) {
  if (command.contains("setsid") || command.ends_with("wait")) return false;
  const bool ends_with_one = command.ends_with('&') && !command.ends_with("\\&");
  return ends_with_one || command.contains(" & ") || command.contains(" &)");
}

}  // namespace detent::import
