#pragma once

#include "support/process.hpp"

#include <detent/control.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <memory>

namespace detent::test {

using Words = std::vector<std::string>;

inline bool has(std::string_view text, std::string_view part) { return text.contains(part); }

inline Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

#define CHECK_HAS(text, part)                                                     \
  do {                                                                            \
    const std::string whole = auto(text);                                         \
    CHECK_MESSAGE(has(whole, part), "no '", std::string(part), "' in:\n", whole); \
  } while (false)

/// A folder in which a user runs the program.
class Site : public Scratch {
 public:
  Launch launch{.dir = path(), .env = {"TZ=UTC", "DETENT_DB", "NOTIFY_SOCKET", "NO_COLOR"}};

  static Words program(Words arguments) {
    arguments.insert(arguments.begin(), DETENT_PROGRAM);
    return arguments;
  }

  Finished detent(const Words& arguments) const { return run_program(program(arguments), launch); }

  /// Requires success, and returns the output.
  std::string ok(const Words& arguments) const {
    const Finished result = detent(arguments);
    REQUIRE_MESSAGE(result.status == 0, fmt::to_string(fmt::join(arguments, " ")), ": ", result.out,
                    result.err);
    return result.out;
  }

  /// Checks that it is refused as bad input, and returns the message.
  std::string refused(const Words& arguments) const {
    const Finished result = detent(arguments);
    CHECK_MESSAGE(result.status == 2, fmt::to_string(fmt::join(arguments, " ")), ": ", result.out,
                  result.err);
    return result.err;
  }

  /// Starts `detent run`, and waits until it is firing.
  std::unique_ptr<Process> start(Words arguments = {}) const {
    arguments.insert(arguments.begin(), "run");
    auto process = std::make_unique<Process>(program(arguments), launch);
    const bool started = process->says("is running");
    REQUIRE_MESSAGE(started, process->out(), process->err());
    return process;
  }

  void declare(std::string_view members) const {
    write("tasks.xml", fmt::format("<tasks>\n{}\n</tasks>\n", members));
  }

  bool exists(std::string_view name) const { return std::filesystem::exists(path() / name); }
  Control store() const { return Control(*this / "tasks.db"); }

  /// Waits until `name` has that many runs with that status, and returns them, newest first.
  std::vector<Run> await(const std::string& name, RunStatus status, std::size_t count = 1) const {
    const Control control = store();
    std::vector<Run> runs;
    const bool came = eventually([&] {
      runs = control.runs({.target = name, .statuses = {status}, .with_output = true});
      return runs.size() >= count;
    });
    REQUIRE_MESSAGE(came, name, " is not ", std::string(to_string(status)), ":\n", detent({"runs"}).out);
    return runs;
  }

  /// Waits until a job has written its process id to a file.
  pid_t await_pid(std::string_view file) const {
    REQUIRE(eventually([&] { return read(file).ends_with('\n'); }));
    return std::stoi(read(file));
  }
};

/// A task and its timer, in XML.
inline std::string command_xml(std::string_view name, std::string_view schedule, std::string_view command,
                               std::string_view attributes = "") {
  return fmt::format(R"(<task name="{0}" {3}><command><![CDATA[{2}]]></command></task>
<timer><schedule>{1}</schedule><task-ref ref="{0}"/></timer>
)",
                     name, schedule, command, attributes);
}

inline std::string noop_xml(std::string_view name, std::string_view schedule) {
  return fmt::format(R"(<task name="{0}" class="noop"/>
<timer><schedule>{1}</schedule><task-ref ref="{0}"/></timer>
)",
                     name, schedule);
}

}  // namespace detent::test
