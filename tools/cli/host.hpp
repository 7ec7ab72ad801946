#pragma once

#include <detent/time.hpp>

#include <span>
#include <string>

// What a long-running process owes to the system around it.

namespace detent::cli {

/// Opens /dev/null in place of a closed standard stream, so that no other file gets its number.
void occupy_standard_descriptors();

/// Overwrites the PostgreSQL URLs in the program's arguments, which anyone can read with `ps`.
void hide_database_urls(std::span<char*> arguments);

/// As PID 1, forks: the child returns, and the parent stays behind to pass signals on and to reap the orphans
/// that the kernel hands it. The scheduler thus waits for its own children only. Call it before any thread.
void leave_init_behind();

/// Catches the signals that steer `detent run`, and those that would end it when a write fails. They are
/// caught rather than blocked or ignored, because a job's process would inherit that. Make only one.
class Signals {
 public:
  enum class Request { none, reload, stop };

  /// Until `defer_stops`, a request to stop ends the process at once.
  Signals();
  void defer_stops();
  Request wait(Duration limit);

 private:
  int pipe_ = -1;
};

/// Tells systemd how the service is doing, if it asked.
class ServiceManager {
 public:
  /// Takes `NOTIFY_SOCKET` out of the environment, so that no job speaks for the service.
  ServiceManager();
  void notify(std::string_view state) const;

 private:
  std::string socket_;
};

}  // namespace detent::cli
