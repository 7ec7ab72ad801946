#pragma once

#include "support/scratch.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

namespace detent::test {

/// Long enough for a loaded machine. Only a failing test waits it out.
inline constexpr std::chrono::milliseconds patience = std::chrono::seconds(30);

/// Asks until the answer is yes, and returns false if `limit` passes first. For what happens in another
/// process.
template <class Condition>
bool eventually(Condition condition, std::chrono::milliseconds limit = patience) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

struct Launch {
  std::filesystem::path dir;     ///< The test's own, if empty.
  std::vector<std::string> env;  ///< `NAME=value` sets a variable, and a bare `NAME` removes one.
  std::optional<int> out;        ///< A descriptor to be its standard output, in place of `Process::out`.
};

/// A real program in its own process group, with its output captured. It is killed with the object.
class Process {
 public:
  /// The first argument is the program, looked up in `PATH`.
  explicit Process(std::vector<std::string> arguments, const Launch& launch = {}) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, (capture_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&files, 2, (capture_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
    if (launch.out) posix_spawn_file_actions_adddup2(&files, *launch.out, 1);
    if (!launch.dir.empty()) posix_spawn_file_actions_addchdir_np(&files, launch.dir.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    auto variables = environment(launch.env);
    const int error = posix_spawnp(&pid_, arguments.at(0).c_str(), &files, &attributes,
                                   pointers(arguments).data(), pointers(variables).data());
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);
  }
  ~Process() {
    if (status_) return;
    ::kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  /// To the program alone, not to its group.
  void signal(int number) const {
    if (!status_) ::kill(pid_, number);
  }

  /// The exit status, or 128 plus the signal that ended it; nothing if it still runs after `limit`.
  std::optional<int> wait_for(std::chrono::milliseconds limit) {
    eventually(
        [&] {
          int status = 0;
          if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
            status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
          }
          return status_.has_value();
        },
        limit);
    return status_;
  }
  /// Throws if it does not end.
  int wait() {
    if (const auto status = wait_for(patience)) return *status;
    throw std::runtime_error("the program did not end:\n" + out() + err());
  }
  /// Signals it and waits.
  int stop(int number = SIGTERM) {
    signal(number);
    return wait();
  }
  bool running() { return !wait_for(std::chrono::milliseconds(-1)); }

  /// What it has written so far.
  std::string out() const { return capture_.read("out"); }
  std::string err() const { return capture_.read("err"); }
  /// Waits until it has written `text` to either, and returns false if it ends or takes too long instead.
  bool says(std::string_view text) {
    const auto said = [&] { return (out() + err()).contains(text); };
    return eventually([&] { return said() || !running(); }) && said();
  }

 private:
  static std::vector<char*> pointers(std::vector<std::string>& strings) {
    std::vector<char*> result;
    result.reserve(strings.size() + 1);
    for (auto& text : strings) result.push_back(text.data());
    result.push_back(nullptr);
    return result;
  }

  static std::vector<std::string> environment(const std::vector<std::string>& changes) {
    std::vector<std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
    for (const auto& change : changes) {
      const std::string name = change.substr(0, change.find('='));
      std::erase_if(variables, [&](const std::string& entry) { return entry.starts_with(name + '='); });
      if (name != change) variables.push_back(change);
    }
    return variables;
  }

  Scratch capture_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a program to its end.
inline Finished run_program(std::vector<std::string> arguments, const Launch& launch = {}) {
  Process process(std::move(arguments), launch);
  const int status = process.wait();
  return {status, process.out(), process.err()};
}

/// Whether a process exists and is no zombie.
inline bool is_alive(pid_t pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat");
  const auto name_end = stat.rfind(") ");
  return name_end != std::string::npos && stat[name_end + 2] != 'Z';
}

}  // namespace detent::test
