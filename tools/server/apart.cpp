#include "server/apart.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

namespace detent::server {
namespace {

constexpr const char* copy_name = "detent-request";
constexpr std::size_t memory_limit = 256 << 20;
constexpr std::chrono::milliseconds look_period{5};

/// The copy's exit status, which says what its output is.
enum class Ending { answer, failure, bad_input, too_large };

[[noreturn]] void fail_for(int error) {
  throw std::system_error(error, std::generic_category(), "cannot work on the request");
}

/// A file in memory. Unlike a pipe, it never keeps either side waiting.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text = {}) {
    if (descriptor_ >= 0 && pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text)) return;
    const int error = errno;
    close(descriptor_);
    fail_for(error);
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  int descriptor() const { return descriptor_; }
  std::string text() const {
    std::string text(static_cast<std::size_t>(lseek(descriptor_, 0, SEEK_END)), '\0');
    if (pread(descriptor_, text.data(), text.size(), 0) < 0) fail_for(errno);
    return text;
  }

 private:
  int descriptor_ = memfd_create(copy_name, MFD_CLOEXEC);
};

pid_t start_copy(std::string arguments, const MemoryFile& input, const MemoryFile& output) {
  std::string name = copy_name;
  const std::array<char*, 3> command_line{name.data(), arguments.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t copy = 0;
  const int error = posix_spawn(&copy, "/proc/self/exe", &actions, nullptr, command_line.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_for(error);
  return copy;
}

[[noreturn]] void end_copy(Ending ending, std::string_view output) {
  std::cout << output << std::flush;
  std::_Exit(static_cast<int>(ending));
}

/// With a resource limit instead, each library would report the failed allocation in its own way.
[[noreturn]] void watch_memory() {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (std::size_t mapped = 0, resident = 0; resident * page_bytes <= memory_limit;) {
    std::this_thread::sleep_for(look_period);
    std::ifstream("/proc/self/statm") >> mapped >> resident;
  }
  std::_Exit(static_cast<int>(Ending::too_large));
}

}  // namespace

Json work_apart(const Call& call, const Json& arguments) {
  const MemoryFile input(call.body);
  const MemoryFile output;
  const pid_t copy = start_copy(report::dump(arguments), input, output);
  int status = -1;
  while (waitpid(copy, &status, WNOHANG) == 0) {
    if (call.stop.stop_requested()) kill(copy, SIGKILL);
    std::this_thread::sleep_for(look_period);
  }
  if (!WIFEXITED(status)) {
    call.stop_if_asked();
    throw Error("the process that worked on the request was killed");
  }
  switch (static_cast<Ending>(WEXITSTATUS(status))) {
    case Ending::answer:
      return Json::parse(output.text());
    case Ending::bad_input:
      throw InvalidInput(output.text());
    case Ending::too_large:
      throw InvalidInput(fmt::format(
          "this file needs over {} MiB, the limit for a request; give it to the detent program instead",
          memory_limit >> 20));
    default:
      throw Error("cannot work on the request: " + output.text());
  }
}

void work_if_apart(std::span<char*> command_line, BodyWork work) {
  if (command_line.size() != 2 || std::string_view(command_line[0]) != copy_name) return;
  prctl(PR_SET_NAME, copy_name);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ios::sync_with_stdio(false);
  try {
    std::thread(watch_memory).detach();
    end_copy(Ending::answer, report::dump(work(Json::parse(command_line[1]), std::cin)));
  } catch (const InvalidInput& error) {
    end_copy(Ending::bad_input, error.what());
  } catch (const std::exception& error) {
    end_copy(Ending::failure, error.what());
  }
}

}  // namespace detent::server
