#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <thread>

#include "cgroup.hpp"
#include "engine/listeners.hpp"
#include "orphan_guard.hpp"
#include "process_table.hpp"

namespace detent::engine {

/// What leads to a command's processes. Its runner keeps it up to date.
struct Trail {
  const JobContext& context;
  std::stop_token stop;
  OrphanGuard::Entry& guarded;
  std::atomic<bool> is_starting = true;
  std::atomic<pid_t> leader = 0;  ///< Its shell, whose pid is its session's id. Zero until there is one.
  std::atomic<ino_t> output = 0;  ///< Its pipe, while any process may hold it.
};

/// Sees that nothing is left of commands that have been told to stop, or whose shells have exited: it sends
/// TERM, then KILL, and waits for as long as it takes. It has a thread of its own, and each look at /proc
/// serves all the commands. Thread-safe.
class Stopper {
 public:
  Stopper(Cgroup& cgroup, const Listeners& listeners);
  /// It must have finished with every command.
  ~Stopper();

  /// `left_processes` says that the shell ended by itself, and that others had to be stopped.
  using OnGone = std::function<void(bool left_processes)>;
  /// `trail` must last until `on_gone` is called.
  void take(Trail& trail, OnGone on_gone);

  /// False if the session is known to be empty. It costs one system call.
  bool may_have_members(pid_t session) const;
  /// A sentence for each of the first commands that cannot be stopped, with the command's service.
  Params problems() const;

 private:
  using Steady = std::chrono::steady_clock::time_point;
  enum class Stage { lingering, terminated, killed, stuck };
  struct Case {
    Trail& trail;
    OnGone on_gone;
    Steady deadline;  ///< Of its stage.
    Stage stage = Stage::lingering;
    std::optional<std::vector<pid_t>> sessions;  ///< Nothing, until it has a leader.
    bool has_had_term = false;
    bool left_processes = false;
    bool looked_gone = false;
    std::string problem;
  };

  void run();
  /// Returns true once nothing is left.
  bool advance(Case& one, ProcessTable& table);
  std::vector<ProcessInfo> find_processes(Case& one, ProcessTable& table) const;
  /// Returns the first that it may not kill.
  const ProcessInfo* kill_all(const std::vector<ProcessInfo>& processes);
  void report_stuck(Case& one, std::string_view cause);
  void close(const Case& one);

  Cgroup& cgroup_;
  const Listeners& listeners_;
  FileDescriptor probe_;

  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::list<Case> arrivals_;
  Params problems_;
  bool is_closing_ = false;

  std::jthread thread_;
};

}  // namespace detent::engine
