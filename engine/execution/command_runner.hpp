#pragma once

#include <mutex>
#include <thread>
#include <unordered_map>

#include "command_plan.hpp"
#include "orphan_guard.hpp"

namespace detent::engine {

/// Runs commands, with one thread to watch them all. A run ends when its shell has exited and nothing is left
/// of its process group: what lingers is stopped, so that a task's concurrency limit holds for its processes
/// too.
class CommandRunner final : public Runner {
 public:
  explicit CommandRunner(int node_lock);
  /// No command may be running.
  ~CommandRunner() override;

  void start(JobContext& context, std::function<void()> done) override;

  /// Keeps variables out of commands' environments.
  void hide(std::string name);
  void hide_secrets_of(const HttpCall& call);

  /// How many commands and calls there are descriptors for.
  static std::size_t most_at_once();

 private:
  struct Process;
  using Steady = std::chrono::steady_clock::time_point;

  void watch(const std::stop_token& stop);
  void attend(pid_t leader);
  void wake() const;

  FileDescriptor events_;
  FileDescriptor wakeup_;
  FileDescriptor nowhere_;

  std::mutex mutex_;
  VariableNames secret_;
  OrphanGuard guard_;
  std::unordered_map<pid_t, std::unique_ptr<Process>> processes_;
  std::set<pid_t> ending_;  ///< Those with a deadline, which are attended to without an event.

  std::jthread thread_;
};

}  // namespace detent::engine
