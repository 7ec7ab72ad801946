#include "spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/syscall.h>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/file_descriptor.hpp"
#include "engine/threads.hpp"

namespace detent::engine {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<pid_t> processes_of_session(pid_t leader) {
  std::vector<pid_t> pids;
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry("/proc", ignored), end; entry != end;
       entry.increment(ignored)) {
    const auto pid = static_cast<pid_t>(to_integer(entry->path().filename().native()).value_or(0));
    if (pid > 0 && getsid(pid) == leader) pids.push_back(pid);
  }
  return pids;
}

// What follows runs in the child of vfork, on the parent's memory: it may only make system calls.

[[noreturn]] void give_up(const char* action, const std::string& subject) {
  for (const char* part : {"cannot ", action, " ", subject.c_str(), ": ", strerrordesc_np(errno), "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  _exit(127);
}

[[noreturn]] void become(const Spawn& plan, char* const* arguments, char* const* environment) {
  setsid();
  if (plan.pid_text != nullptr) {
    std::array<char, 8> text{' ', ' ', ' ', ' ', ' ', ' ', ' ', ' '};
    std::to_chars(text.begin(), text.end() - 1, syscall(SYS_getpid));
    std::memcpy(plan.pid_text, text.data(), text.size());
  }
  // Out of the way first, since one may have the number that another is to get.
  const int count = static_cast<int>(plan.descriptors.size());
  std::array<int, 8> moved{};
  for (int index = 0; index < count; ++index)
    moved[index] = fcntl(plan.descriptors[index], F_DUPFD_CLOEXEC, count);
  for (int index = 0; index < count; ++index) {
    if (dup2(moved[index], index) < 0) give_up("pass descriptors to", plan.arguments.front());
  }
  close_range(static_cast<unsigned>(count), ~0U, CLOSE_RANGE_CLOEXEC);

  // The C library's wrappers would change the user of every thread in the parent too.
  if (const auto& account = plan.account;
      account && (syscall(SYS_setgroups, account->groups.size(), account->groups.data()) != 0 ||
                  syscall(SYS_setgid, account->group) != 0 || syscall(SYS_setuid, account->id) != 0)) {
    give_up("become the user", account->name);
  }
  if (!plan.folder.empty() && chdir(plan.folder.c_str()) != 0) give_up("enter the folder", plan.folder);

  struct sigaction by_default{};
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, &by_default, nullptr);
  sigprocmask(SIG_SETMASK, &by_default.sa_mask, nullptr);
  execvpe(arguments[0], arguments, environment);
  give_up("run", plan.arguments.front());
}

}  // namespace

Account Account::find(const std::string& name) {
  const auto user = find_user(name);
  if (!user) throw NotFound("there is no user '" + (name.empty() ? std::to_string(geteuid()) : name) + "'");
  Account account{*user};
  int count = 0;
  while (getgrouplist(account.name.c_str(), account.group, account.groups.data(), &count) < 0) {
    account.groups.resize(static_cast<std::size_t>(count));
  }
  return account;
}

// Not posix_spawn, which can neither change the user nor have the child announce itself.
pid_t spawn(const Spawn& plan) {
  const auto arguments = c_strings(plan.arguments);
  const auto environment = c_strings(plan.environment);
  const SignalsBlocked blocked;
  const pid_t child =
      vfork();  // NOLINT(bugprone-unsafe-functions): posix_spawn cannot do what `become` does.
  if (child == 0) become(plan, arguments.data(), environment.data());
  return checked(child, "cannot start a process");
}

void signal_session(pid_t leader, int signal) {
  std::set<pid_t> groups{leader};
  for (const pid_t pid : processes_of_session(leader)) groups.insert(getpgid(pid));
  for (const pid_t group : groups) {
    if (group > 1) kill(-group, signal);
  }
}

bool has_live_process(pid_t leader) {
  return std::ranges::any_of(processes_of_session(leader), [](pid_t pid) {
    std::string stat;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat, '\0');
    return !stat.empty() && stat.compare(stat.rfind(')') + 1, 2, " Z") != 0;
  });
}

}  // namespace detent::engine
