#pragma once

#include <detent/scheduler.hpp>

#include <atomic>

#include "callbacks.hpp"
#include "execution/execution.hpp"
#include "store/firing/claim.hpp"

namespace detent::engine {

/// What one commit made durable.
struct CommitEvents {
  Instant time;
  std::vector<std::unique_ptr<Execution>> finished;
  std::vector<store::Misfired> misfires;
  std::deque<store::Attempt> ended;
  std::string dead_node;  ///< Whose claims those were, if not this node's.

  std::size_t size() const { return finished.size() + misfires.size() + ended.size(); }
};

/// The host's log sink and listeners. Nothing that they throw gets out. Thread-safe.
class Listeners {
 public:
  Listeners(std::string node, LogSink sink) : node_(std::move(node)), sink_(std::move(sink)) {}

  void log(LogLevel level, std::string_view message) const;
  void listen(Listener listener);

  /// Returns false if the job must not start, with the execution vetoed or failed.
  bool before_start(Execution& execution) const;
  bool wants_events() const { return wants_events_; }
  void tell(const CommitEvents& events) const;

  Callbacks callbacks;

 private:
  std::shared_ptr<const std::vector<Listener>> current() const;
  template <class Call>
  void guarded(Call call) const;

  std::string node_;
  LogSink sink_;
  mutable std::mutex mutex_;
  std::shared_ptr<const std::vector<Listener>> current_ = std::make_shared<std::vector<Listener>>();
  std::atomic<bool> wants_starts_ = false;
  std::atomic<bool> wants_events_ = false;
};

}  // namespace detent::engine
