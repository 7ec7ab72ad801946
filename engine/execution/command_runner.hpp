#pragma once

#include <mutex>
#include <thread>
#include <unordered_map>

#include "command_plan.hpp"
#include "stopper.hpp"
#include "takeovers.hpp"

namespace detent::engine {

/// Runs commands, with one thread to watch them all. A run ends when its shell has exited and nothing is left
/// of it but daemons: what lingers is stopped, so that a task's concurrency limit holds for its processes
/// too.
class CommandRunner final : public Runner {
 public:
  CommandRunner(int node_lock, const Takeovers& takeovers, const Listeners& listeners);
  /// No command may be running.
  ~CommandRunner() override;

  /// `context` is an Execution.
  /// It waits while the command's user is looked up and its folder is entered, which holds up no other call.
  void start(JobContext& context, std::function<void()> done) override;

  /// Keeps variables out of commands' environments.
  void hide(std::string name);
  void hide_secrets_of(const HttpCall& call);

  Params problems() const { return stopper_.problems(); }

  /// Tells the guard when to kill each command if this process is suspended.
  void update_guard();
  /// Has a guard hold the node's lock anew.
  void restart_guard();

 private:
  struct Command;
  using Ticket = std::uint64_t;

  /// Repeats `open` for as long as it fails for want of descriptors, and no stop is requested.
  decltype(auto) when_there_is_room(const std::stop_token& stop, const auto& open);
  OrphanGuard::Deadline deadline_of(const Command& command) const;
  /// Needs the lock.
  OrphanGuard::Deadline renew_deadline(Command& command) const;
  void launch(Command& command, const VariableNames& secret);
  /// Does nothing if the command's end has been settled already.
  void hand_to_stopper(Command& command);
  void watch(const std::stop_token& stop);
  void attend(Ticket ticket);
  void wake() const;

  const Takeovers& takeovers_;
  const Listeners& listeners_;
  FileDescriptor events_;
  FileDescriptor wakeup_;
  FileDescriptor nowhere_;
  Cgroup cgroup_;
  std::atomic<bool> is_short_of_files_ = false;

  std::mutex mutex_;
  VariableNames secret_;
  OrphanGuard guard_;
  Ticket last_ticket_ = 0;
  std::set<Command*> starting_;
  std::unordered_map<Ticket, std::unique_ptr<Command>> commands_;  ///< Those that are past starting.
  std::set<Ticket> to_attend_;                                     ///< Without an event.

  Stopper stopper_;
  std::jthread thread_;
};

}  // namespace detent::engine
