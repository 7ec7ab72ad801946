#include "cli/command.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace detent::cli {
namespace {

Syntax::Reader non_empty_into(std::string& target) {
  return [&target](const std::string& text) {
    if (trim(text).empty()) throw InvalidInput("it is empty");
    target = text;
  };
}

std::string examples_text(const std::vector<std::string>& examples) {
  return fmt::format("Example{}:\n  {}", examples.size() == 1 ? "" : "s", fmt::join(examples, "\n  "));
}

/// Explains the first argument that `app` had no use for.
void refuse_extras(const CLI::App& app, const std::string& invocation) {
  auto extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& extra = extras.front();
  std::vector<std::string> known;
  std::string cause;
  if (extra.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string name = extra.substr(0, extra.find('='));
    cause = fmt::format("unknown option '{}'{}", name,
                        app.get_parent() ? suggestion(name, known) : "; options come after the command");
  } else {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    cause = known.empty() ? fmt::format("unexpected argument '{}'; put quotes around text with spaces", extra)
                          : fmt::format("unknown command '{}'{}", extra, suggestion(extra, known));
  }
  throw InvalidInput(fmt::format("{}\nSee '{} --help'.", cause, invocation));
}

/// The innermost command that was named, and how it is typed. Throws for an argument that none could use.
std::pair<const CLI::App*, std::string> named_command(const CLI::App& program) {
  const CLI::App* app = &program;
  std::string invocation = app->get_name();
  refuse_extras(*app, invocation);
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    invocation += " " + app->get_name();
    refuse_extras(*app, invocation);
  }
  return {app, invocation};
}

}  // namespace

void Syntax::value(const std::string& name, const std::string& placeholder, const std::string& help,
                   Reader reader, Times times) {
  const auto read_all = [name, reader = std::move(reader)](const CLI::results_t& texts) {
    for (const auto& text : texts) from_option(name, [&] { reader(text); });
    return true;
  };
  CLI::Option* option = app_.add_option(name, read_all, help);
  option->type_name(placeholder)->required(times == Times::required);
  if (times == Times::repeated) option->take_all();
}

void Syntax::flag(const std::string& name, const std::string& help, bool& target) {
  app_.add_flag(name, target, help);
}

void Syntax::flag(const std::string& name, const std::string& help, std::function<void(bool)> reader) {
  app_.add_flag_function(name, [reader = std::move(reader)](std::int64_t count) { reader(count > 0); }, help);
}

void Syntax::argument(const std::string& name, const std::string& help, std::string& target, Times times) {
  value(name, "", help, non_empty_into(target), times);
}

void Syntax::text(const std::string& name, const std::string& placeholder, const std::string& help,
                  std::string& target, Times times) {
  value(name, placeholder, help, non_empty_into(target), times);
}

void Syntax::pairs(const std::string& name, const std::string& help, Params& target) {
  const auto add = [&target](const std::string& text) {
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InvalidInput(fmt::format("'{}' is not NAME=VALUE", text));
    }
    target[text.substr(0, equals)] = text.substr(equals + 1);
  };
  value(name, "NAME=VALUE", help + "; may be repeated", add, Times::repeated);
}

void Syntax::heading(const std::string& title) { app_.option_defaults()->group(title); }

Command* choose_command(const Commands& commands, std::span<char*> arguments) {
  CLI::App program("Detent, a durable job scheduler.", "detent");
  program.set_help_flag("-h,--help", "Show this help");
  program.set_version_flag("--version", "detent " DETENT_VERSION, "Show the version");
  program.footer(examples_text({"detent run tasks.xml", "detent list", "detent why backup"}) +
                 "\n\nEvery command has --help. Exit status: 0, 1 for a failure, 2 for bad input.");
  program.allow_extras()->require_subcommand(0, 1)->group("Commands");
  program.get_formatter()->column_width(32);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("REQUIRED", "(required)");
  program.get_formatter()->label("Positionals", "Arguments");

  std::map<const CLI::App*, Command*> owners;
  for (const auto& command : commands) {
    const auto [name, summary, examples] = command->about();
    const auto space = name.find(' ');
    CLI::App* parent = space == std::string::npos ? &program : program.get_subcommand(name.substr(0, space));
    CLI::App* app = parent->add_subcommand(name.substr(space + 1), summary);
    app->footer(examples_text(examples));
    Syntax syntax(*app);
    command->declare(syntax);
    owners[app] = command.get();
  }

  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& request) {
    program.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw InvalidInput(fmt::format("{}\nSee '{} --help'.", error.what(), named_command(program).second));
  }
  const CLI::App* chosen = named_command(program).first;
  if (chosen == &program) throw InvalidInput("name a command\n\n" + program.help());
  return owners.at(chosen);
}

}  // namespace detent::cli
