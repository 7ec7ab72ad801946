#pragma once

#include <detent/definitions.hpp>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <concepts>
#include <functional>
#include <limits>
#include <memory>
#include <span>

namespace CLI {
class App;
}

namespace detent::cli {

enum class Exit { success = 0, failure = 1, bad_input = 2 };

/// What a command accepts. It stands in front of CLI11, which is slow to compile, so that one file includes
/// it. Values are checked as they are read, and an InvalidInput gets the option's name put before it.
class Syntax {
 public:
  using Reader = std::function<void(const std::string& text)>;
  enum class Times { optional, required, repeated };

  explicit Syntax(CLI::App& app) : app_(app) {}

  /// A `name` without dashes is a positional argument.
  void value(const std::string& name, const std::string& placeholder, const std::string& help, Reader reader,
             Times times = Times::optional);
  void flag(const std::string& name, const std::string& help, bool& target);
  void flag(const std::string& name, const std::string& help, std::function<void(bool)> reader);

  /// These refuse empty text, which is usually a shell variable that was not set.
  void argument(const std::string& name, const std::string& help, std::string& target,
                Times times = Times::required);
  void text(const std::string& name, const std::string& placeholder, const std::string& help,
            std::string& target, Times times = Times::optional);

  /// Each use adds a `NAME=VALUE`.
  void pairs(const std::string& name, const std::string& help, Params& target);

  template <class Target>
  void duration(const std::string& name, const std::string& help, Target& target) {
    value(name, "DURATION", help, [&target](const std::string& text) { target = parse_duration(text); });
  }
  template <class Target, std::integral Integer>
  void number(const std::string& name, const std::string& help, Target& target, Integer least,
              Integer most = std::numeric_limits<Integer>::max()) {
    value(name, "N", help, [&target, least, most](const std::string& text) {
      target = static_cast<Integer>(parse_integer(text, least, most));
    });
  }

  /// Puts the options that follow under a heading of their own in `--help`.
  void heading(const std::string& title);

 private:
  CLI::App& app_;
};

/// One command of the program. Its members hold its options.
class Command {
 public:
  struct About {
    std::string name;  ///< Two words for a subcommand, which follows its parent in the list.
    std::string summary;
    std::vector<std::string> examples;
  };

  virtual ~Command() = default;
  virtual About about() const = 0;
  virtual void declare(Syntax& syntax) = 0;
  virtual Exit execute() = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

/// The command that the arguments name, with its options read; null once help or the version has been shown.
/// Throws InvalidInput.
Command* choose_command(const Commands& commands, std::span<char*> arguments);

/// Lines of `file:line: cause`, which are shown with nothing before them so that editors can follow them.
class FileErrors : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// Returns what `read` returns, and turns its InvalidInput into FileErrors.
template <class Read>
auto from_file(Read read) {
  try {
    return read();
  } catch (const InvalidInput& error) {
    throw FileErrors(error.what());
  }
}

/// Returns what `read` returns, and puts `option` before the message of its InvalidInput.
template <class Read>
auto from_option(const std::string& option, Read read) {
  try {
    return read();
  } catch (const InvalidInput& error) {
    throw InvalidInput(option + ": " + error.what());
  }
}

}  // namespace detent::cli
