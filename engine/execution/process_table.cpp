#include "process_table.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/file_descriptor.hpp"

namespace detent::engine {
namespace {

/// The start of one of a process's files. Nothing, if the process has gone.
std::string read_process_file(pid_t pid, std::string_view name) {
  const FileDescriptor file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2048> text;
  return {text.data(),
          static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0))};
}

std::optional<ProcessInfo> describe_process(pid_t pid) {
  const std::string stat = read_process_file(pid, "stat");
  const auto name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto name_start = stat.find('(') + 1;
  const auto fields = split(std::string_view(stat).substr(name_end + 2), " ");
  // As proc(5) numbers them.
  enum Field { state = 3, ppid = 4, pgrp = 5, tty_nr = 7, num_threads = 20, sigignore = 33 };
  if (fields.size() <= sigignore - state) return std::nullopt;
  const auto number = [&](Field field) { return to_integer(fields[field - state]).value_or(0); };
  return ProcessInfo{.pid = pid,
                     .name = stat.substr(name_start, name_end - name_start),
                     .parent = static_cast<pid_t>(number(ppid)),
                     .group = static_cast<pid_t>(number(pgrp)),
                     // A process whose first thread has ended shows as a zombie too.
                     .is_alive = fields[0] != "Z" || number(num_threads) > 1,
                     .has_terminal = number(tty_nr) != 0,
                     .ignores_quit = (number(sigignore) & (1 << (SIGQUIT - 1))) != 0};
}

/// By its first argument, since a shell that runs a script takes the script's name.
bool is_shell(pid_t pid) {
  const std::string arguments = read_process_file(pid, "cmdline");
  const std::string_view program =
      split(std::string_view(arguments).substr(0, arguments.find('\0')), "/-").back();
  return std::ranges::contains(split(shell_names, "|"), program);
}

bool was_started_by_shell(pid_t pid) {
  const auto child = describe_process(pid);
  const auto parent = child ? describe_process(child->parent) : std::nullopt;
  // A shell has what it starts with `&` ignore QUIT, which still shows after the shell's own `exec`.
  return parent && ((child->ignores_quit && !parent->ignores_quit) || is_shell(parent->pid));
}

}  // namespace

std::map<pid_t, std::vector<pid_t>>& ProcessTable::members() {
  if (members_) return *members_;
  auto& members = members_.emplace();
  const pid_t own = getsid(0);
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry("/proc", ignored), end; entry != end;
       entry.increment(ignored)) {
    const auto pid = static_cast<pid_t>(to_integer(entry->path().filename().native()).value_or(0));
    if (const pid_t session = pid > 0 ? getsid(pid) : 0; session > 1 && session != own)
      members[session].push_back(pid);
  }
  return members;
}

std::vector<ProcessInfo> ProcessTable::living_in(pid_t session) {
  std::vector<ProcessInfo> processes;
  for (const pid_t pid : members()[session]) {
    if (auto process = describe_process(pid)) processes.push_back(std::move(*process));
  }
  // /proc may be mounted with `hidepid`, or the process may be newer than this table.
  if (processes.empty() && (kill(-session, 0) == 0 || errno == EPERM))
    return {{.pid = session, .group = session}};
  std::erase_if(processes, [](const ProcessInfo& process) { return !process.is_alive; });
  return processes;
}

std::vector<pid_t> ProcessTable::opened_from(pid_t session) {
  if (!leaders_) {
    leaders_.emplace();
    for (const auto& [id, unused] : members()) {
      const auto leader = describe_process(id);
      if (leader && leader->parent > 0) (*leaders_)[getsid(leader->parent)].push_back(id);
    }
  }
  std::vector<pid_t> opened = (*leaders_)[session];
  std::erase_if(opened, was_started_by_shell);
  return opened;
}

std::vector<pid_t> ProcessTable::writing_to(ino_t pipe) {
  if (!writers_) {
    writers_.emplace();
    std::error_code ignored;
    for (const auto& [session, pids] : members()) {
      for (const pid_t pid : pids) {
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
          const auto file =
              std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, stream), ignored);
          (*writers_)[file].push_back(pid);
        }
      }
    }
  }
  std::vector<pid_t> sessions;
  for (const pid_t pid : (*writers_)[fmt::format("pipe:[{}]", pipe)]) {
    const auto writer = describe_process(pid);
    if (const pid_t session = getsid(pid); writer && !writer->has_terminal && session > 1)
      sessions.push_back(session);
  }
  return sessions;
}

}  // namespace detent::engine
