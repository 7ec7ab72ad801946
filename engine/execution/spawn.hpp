#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/machine.hpp"

namespace detent::engine {

struct Account : User {
  std::vector<gid_t> groups;

  /// This process's, for an empty name. It may wait for a directory service. Throws NotFound.
  static Account find(const std::string& name);
};

struct Spawn {
  std::vector<std::string> arguments;  ///< The first is the program, which is looked for on PATH.
  std::vector<std::string> environment;
  std::string folder;
  std::optional<Account> account;
  /// Become its descriptors 0, 1, 2 and so on. It gets no others.
  std::vector<int> descriptors;
  /// The child calls it with its pid before it runs anything. It may only store to memory that exists.
  std::function<void(pid_t)> announce;
};

/// Starts a process as the leader of a new session, with default signal handling, and returns once it runs
/// its program or has ended. If it cannot be set up, it says why on its standard error and exits with 127, as
/// a shell would. Throws std::system_error.
pid_t spawn(const Spawn& plan);

}  // namespace detent::engine
