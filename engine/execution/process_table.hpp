#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace detent::engine {

/// The programs whose `setsid` starts a daemon, as a pattern for the shell's `case`.
inline constexpr std::string_view shell_names = "sh|ash|bash|dash|ksh|mksh|zsh|csh|tcsh|fish";

struct ProcessInfo {
  pid_t pid = 0;
  std::string name;  ///< Empty if /proc hides it.
  pid_t parent = 0;
  pid_t group = 0;
  bool is_alive = true;  ///< Not a zombie, which a container's first process may be slow to reap.
  bool has_terminal = false;
  bool ignores_quit = false;
};

/// The machine's processes, by session. It reads /proc once however many sessions are asked about, and only
/// as far as the questions need.
///
/// The script in orphan_guard.cpp follows the same rules.
class ProcessTable {
 public:
  std::vector<ProcessInfo> living_in(pid_t session);
  /// The sessions that processes of this one have opened for their children, as `su -c` does. That leaves out
  /// daemons: those that a shell has started with `setsid`, and those whose parent has gone.
  std::vector<pid_t> opened_from(pid_t session);
  /// The sessions with a process whose standard output or error is that pipe, but for those at a terminal.
  std::vector<pid_t> writing_to(ino_t pipe);

 private:
  template <class Key>
  using Index = std::optional<std::map<Key, std::vector<pid_t>>>;

  std::map<pid_t, std::vector<pid_t>>& members();

  Index<pid_t> members_;
  Index<pid_t> leaders_;        ///< By their parents' sessions.
  Index<std::string> writers_;  ///< By what /proc calls the file.
};

}  // namespace detent::engine
