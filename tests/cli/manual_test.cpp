// Holds the man page, the manual and the shell completion to the program's own help.

#include "cli/site.hpp"

#include <algorithm>
#include <set>

namespace detent::test {
namespace {

using Names = std::set<std::string>;

/// Every `--option` in a text.
Names options_in(const std::string& text) {
  Names names;
  for (auto at = text.find("--"); at != std::string::npos; at = text.find("--", at + 2)) {
    const auto end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at);
    if (std::islower(static_cast<unsigned char>(text[at + 2]))) names.insert(text.substr(at, end - at));
  }
  return names;
}

struct Help {
  std::string text;
  Names options;
  Names commands;
};

/// By how the command is typed, from `detent` to `detent calendar set`.
void gather_help(const Site& site, const Words& command, std::map<Words, Help>& all) {
  Words arguments = command;
  arguments.emplace_back("--help");
  Help& help = all[command] = {site.ok(arguments)};
  bool in_commands = false;
  for (const auto& line : lines_of(help.text)) {
    const std::string first = line.starts_with("  ") ? line.substr(2, line.find(' ', 2) - 2) : "";
    if (!line.starts_with("  ")) in_commands = line == "Commands:";
    if (first.starts_with('-')) help.options.merge(options_in(first));
    if (in_commands && !first.empty()) help.commands.insert(first);
  }
  for (const auto& name : help.commands) {
    arguments.back() = name;
    gather_help(site, arguments, all);
  }
}

const std::map<Words, Help>& all_help() {
  static const auto all = [] {
    std::map<Words, Help> gathered;
    gather_help(Site(), {}, gathered);
    return gathered;
  }();
  return all;
}

std::string as_typed(const Words& command) {
  return fmt::to_string(fmt::join(Site::program(command), " "))
      .substr(sizeof DETENT_PROGRAM - sizeof "detent");
}

std::string listed(const Names& names) { return fmt::to_string(fmt::join(names, " ")); }

/// What bash offers for the last of these words.
std::string completions(const Site& site, const Words& typed) {
  const std::string script = DETENT_SOURCE_DIR "/tools/packaging/detent.bash";
  Words arguments{"bash", "-c", R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_detent "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\n' "${COMPREPLY[@]}")",
                  script, DETENT_PROGRAM};
  arguments.append_range(typed);
  const Words offers = lines_of(run_program(arguments, site.launch).out);
  return listed({offers.begin(), offers.end()});
}

}  // namespace

TEST_CASE("every command's help has an example") {
  CHECK(all_help().size() > 20);
  for (const auto& [command, help] : all_help()) {
    const std::string examples = help.text.substr(help.text.find("\nExample"));
    const std::string opening = "\n  " + as_typed(command) + (command.empty() ? " " : "");
    CHECK_HAS(examples, opening);
  }
}

TEST_CASE("the man page and the manual name every command and option, and no other option") {
  for (const char* file : {"/tools/packaging/detent.1.in", "/docs/cli.md"}) {
    INFO(std::string(file));
    std::string text = read_file(DETENT_SOURCE_DIR + std::string(file));
    std::erase(text, '\\');
    Names options;
    for (const auto& [command, help] : all_help()) {
      const std::string typed = as_typed(command);
      CHECK_MESSAGE(has(text, typed), typed);
      options.insert(help.options.begin(), help.options.end());
    }
    Names differing;
    std::ranges::set_symmetric_difference(options, options_in(text),
                                          std::inserter(differing, differing.end()));
    CHECK(listed(differing) == "");
  }
}

TEST_CASE_FIXTURE(Site, "bash completes every command and option") {
  for (const auto& [command, help] : all_help()) {
    Words typed = command;
    typed.emplace_back("--");
    CHECK(completions(*this, typed) == listed(help.options));
    typed.back().clear();
    if (!help.commands.empty()) CHECK(completions(*this, typed) == listed(help.commands));
  }
}

TEST_CASE_FIXTURE(Site, "bash completes names and values, as text") {
  ok({"add", "backup", "@daily", "--class", "noop", "--db", "jobs.db"});
  ok({"add", "billing/b$(id)", "--class", "noop", "--db", "jobs.db"});
  CHECK(completions(*this, {"why", "--db", "jobs.db", "b"}) == R"(b\$\(id\) backup billing/b\$\(id\))");
  CHECK(completions(*this, {"add", "x", "--misfire", "fire"}) == "fire-all fire-once");
}

}  // namespace detent::test
