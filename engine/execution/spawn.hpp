#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/machine.hpp"

namespace detent::engine {

struct Account : User {
  std::vector<gid_t> groups;

  /// This process's, for an empty name. Throws NotFound.
  static Account find(const std::string& name);
};

struct Spawn {
  std::vector<std::string> arguments;  ///< The first is the program, which is looked for on PATH.
  std::vector<std::string> environment;
  std::string folder;
  std::optional<Account> account;
  /// Become its descriptors 0, 1, 2 and so on. It gets no others.
  std::vector<int> descriptors;
  /// Where the child itself writes its pid, as eight bytes of text, before it runs anything.
  char* pid_text = nullptr;
};

/// Starts a process as the leader of a new session, with default signal handling. If it cannot be set up, it
/// says why on its standard error and exits with 127, as a shell would. Throws std::system_error.
pid_t spawn(const Spawn& plan);

/// Signals the leader's process group, and any other group that its session has made.
void signal_session(pid_t leader, int signal);
/// Whether the session has more than zombies, which a container's first process may be slow to reap.
bool has_live_process(pid_t leader);

}  // namespace detent::engine
