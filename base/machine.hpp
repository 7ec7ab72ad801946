#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

// What this machine knows of itself and of its users.

namespace detent {

std::string host_name();

/// Differs after each reboot, and from machine to machine. Zero if it cannot be told.
std::uint64_t boot_id();

/// Names this process's machine, its boot and its namespace of process ids.
std::string process_place();
/// Whether a process that was in that place `ago` has certainly ended: it was here and is gone, or this
/// machine has rebooted since.
bool has_ended(std::string_view place, pid_t pid, std::chrono::milliseconds ago);
/// Whether a process with that id exists, and that place is this one.
bool is_running_here(std::string_view place, pid_t pid);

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
