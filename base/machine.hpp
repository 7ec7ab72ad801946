#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

// What this machine knows of itself and of its users.

namespace detent {

std::string host_name();

/// Differs after each reboot, and from machine to machine. Zero if it cannot be told.
std::uint64_t boot_id();

/// Its names, in lower case, and its addresses.
std::set<std::string, std::less<>> local_hosts();

struct User {
  std::string name;
  std::string home;
  uid_t id = 0;
  gid_t group = 0;
};

/// This process's user, for an empty name. A container may run under an id that has none.
std::optional<User> find_user(const std::string& name = {});

}  // namespace detent
