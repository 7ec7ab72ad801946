// Names a task after the program that its command is there to run.

#include <detent/text.hpp>

#include <algorithm>
#include <span>
#include <utility>

#include "crontab.hpp"

namespace detent::import {
namespace {

using ShellWords = std::vector<std::string>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// The words of each simple command, unquoted and up to its first redirection. A substitution is a bare `$`.
std::vector<ShellWords> steps_of(std::string_view command) {
  std::vector<ShellWords> steps(1);
  std::string word;
  bool is_redirected = false;
  const auto end_word = [&] {
    if (!word.empty() && !is_redirected) steps.back().push_back(word);
    word.clear();
  };
  char quote = 0;
  int depth = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (c == '\\' && quote != '\'' && i + 1 < command.size()) {
      word += command[++i];
    } else if (quote != 0) {
      if (c != quote && quote != '`') word += c;
      if (c == quote) quote = 0;
    } else if (depth > 0 || (c == '(' && word.ends_with('$'))) {
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    } else if (c == '\'' || c == '"' || c == '`') {
      quote = c;
      if (c == '`') word += '$';
    } else if (c == '#' && word.empty()) {
      break;
    } else if (std::string_view(";&|()").contains(c)) {
      end_word();
      steps.emplace_back();
      is_redirected = false;
    } else if (std::string_view(" \t<>").contains(c)) {
      end_word();
      is_redirected = is_redirected || c == '<' || c == '>';
    } else {
      word += c;
    }
  }
  end_word();
  return steps;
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

bool is_interpreter(std::string_view program) {
  return is_one_of(program.substr(0, program.find_first_of("0123456789")),
                   {"java", "node", "perl", "php", "python", "ruby"});
}

/// Whether a word only leads up to the program that matters.
bool is_launcher(std::string_view word) {
  const std::string_view program = base_name(word);
  return program.starts_with('$') || word.starts_with('-') || word.contains('=') || is_interpreter(program) ||
         slug(program).empty() || word.find_first_not_of("0123456789smh") == word.npos ||
         is_one_of(program, {"bash",  "bundle", "chronic", "cronic",  "dash",   "do", "doas",   "elif",
                             "else",  "env",    "eval",    "exec",    "flock",  "if", "ionice", "nice",
                             "nohup", "npx",    "run-one", "runuser", "setsid", "su", "sudo",   "systemd-cat",
                             "then",  "time",   "timeout", "until",   "while",  "zsh"});
}

/// Whether an option is followed by a word that could pass for a program.
bool takes_value(std::string_view launcher, std::string_view option) {
  if (is_interpreter(launcher)) return is_one_of(option, {"-cp", "-classpath"});
  return is_one_of(option, {"-g", "-o", "-s", "-u"}) || (option == "-t" && launcher == "systemd-cat");
}

/// Whether a step that starts with this word only prepares for another.
bool only_prepares(std::string_view word) {
  return is_one_of(base_name(word),
                   {".",    ":",      "[",      "[[",    "case",  "cd",    "command", "done",  "esac",
                    "exit", "export", "fi",     "for",   "popd",  "pushd", "set",     "sleep", "source",
                    "test", "trap",   "ulimit", "umask", "unset", "wait",  "which"});
}

struct Candidate {
  std::string name;
  bool is_minor = false;  ///< It names the task only if no other step does.
};

Candidate name_of_steps(std::string_view command);

/// The program of one simple command, with its first argument if that is a plain word.
Candidate name_of_step(std::span<const std::string> words) {
  std::string_view launcher;
  bool awaits_operand = false;  // The file of `flock`, or the user of `su`.
  for (; !words.empty(); words = words.subspan(1)) {
    const std::string& word = words.front();
    if (only_prepares(word)) return {};
    if (word.starts_with('-') && words.size() > 1) {
      if (is_interpreter(launcher) && is_one_of(word, {"-c", "-e", "-r"})) return {slug(launcher), true};
      const bool takes_script = launcher.ends_with("sh") || is_one_of(launcher, {"flock", "runuser", "su"});
      if (takes_script && (word == "--command" || (word.ends_with('c') && !word.starts_with("--"))))
        return name_of_steps(words[1]);
      if (takes_value(launcher, word)) {
        words = words.subspan(1);
        awaits_operand = awaits_operand && word != "-u";
      }
    } else if (awaits_operand) {
      awaits_operand = to_integer(word).has_value();  // A number belongs to an option, as in `-w 5`.
    } else if (!is_launcher(word)) {
      break;
    } else if (!word.contains('=')) {
      launcher = base_name(word);
      awaits_operand = is_one_of(launcher, {"flock", "runuser", "su"});
    }
  }
  if (words.empty()) return {};

  const std::string_view program = base_name(words.front());
  const bool is_minor =
      is_one_of(program, {"date", "echo", "logger", "mkdir", "pgrep", "pidof", "printf", "touch", "true"});
  const std::string name = slug(program.substr(0, program.find('.', 1)));
  const bool has_plain_argument =
      words.size() > 1 && !is_launcher(words[1]) && words[1].find_first_of("/$ ") == std::string::npos;
  return {has_plain_argument ? name + "-" + slug(words[1]) : name, is_minor};
}

Candidate name_of_steps(std::string_view command) {
  Candidate first_minor;
  for (const ShellWords& step : steps_of(command)) {
    Candidate candidate = name_of_step(step);
    if (candidate.name.empty()) continue;
    if (!candidate.is_minor) return candidate;
    if (first_minor.name.empty()) first_minor = std::move(candidate);
  }
  return first_minor;
}

}  // namespace

std::string name_of_command(std::string_view command) {
  const std::string name = name_of_steps(command).name;
  return name.empty() ? "job" : name;
}

}  // namespace detent::import
