#include "spawn.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <detent/error.hpp>
#include <detent/open_files.hpp>

#include <array>
#include <charconv>
#include <cstring>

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

// What follows runs in the child of vfork, on the parent's memory: it may only make system calls.

[[noreturn]] void give_up(const char* action, const std::string& subject) {
  for (const char* part : {"cannot ", action, " ", subject.c_str(), ": ", strerrordesc_np(errno), "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  _exit(127);
}

/// Not left to `exec`: a child that waits for its folder would hold the node's lock and others' pipes.
void close_descriptors_from(int first, rlim_t limit) {
  if (close_range(static_cast<unsigned>(first), ~0U, 0) == 0) return;
  // Some containers forbid that call.
  close(first);
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  if (folder < 0) {
    for (rlim_t number = first; number < limit; ++number) close(static_cast<int>(number));
    return;
  }
  alignas(dirent64) std::array<char, 4096> entries;
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      int number = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), number);
      if (number >= first && number != folder) close(number);
      offset += entry->d_reclen;
    }
  }
  close(folder);
}

void take_descriptors(const Spawn& plan, rlim_t limit) {
  // Out of the way first, if one has the number that another is to get.
  const int count = static_cast<int>(plan.descriptors.size());
  std::array<int, 8> sources{};
  for (int index = 0; index < count; ++index) {
    const int source = plan.descriptors[index];
    sources[index] = source < count ? fcntl(source, F_DUPFD, count) : source;
  }
  for (int index = 0; index < count; ++index) {
    if (dup2(sources[index], index) < 0) give_up("pass descriptors to", plan.arguments.front());
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  close_descriptors_from(count, std::exchange(files.rlim_cur, limit));
  setrlimit(RLIMIT_NOFILE, &files);
}

[[noreturn]] void become(const Spawn& plan, char* const* arguments, char* const* environment,
                         rlim_t open_files) {
  setsid();
  if (plan.announce) plan.announce(getpid());
  take_descriptors(plan, open_files);

  // The C library's wrappers would change the user of every thread in the parent too.
  if (const auto& account = plan.account;
      account && (syscall(SYS_setgroups, account->groups.size(), account->groups.data()) != 0 ||
                  syscall(SYS_setgid, account->group) != 0 || syscall(SYS_setuid, account->id) != 0)) {
    give_up("become the user", account->name);
  }

  // Before the folder, so that TERM ends a wait for it.
  struct sigaction by_default{};
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, &by_default, nullptr);
  sigprocmask(SIG_SETMASK, &by_default.sa_mask, nullptr);
  if (!plan.folder.empty() && chdir(plan.folder.c_str()) != 0) give_up("enter the folder", plan.folder);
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
  const rlim_t open_files = open_file_shares().command_limit;
  const SignalsBlocked blocked;
  const pid_t child =
      vfork();  // NOLINT(bugprone-unsafe-functions): posix_spawn cannot do what `become` does.
  if (child == 0) become(plan, arguments.data(), environment.data(), open_files);
  return checked(child, "cannot start a process");
}

}  // namespace detent::engine
