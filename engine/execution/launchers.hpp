#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace detent::engine {

/// The threads that hand jobs to their runners: one job at a time, unless a launch stalls. They share their
/// owner's mutex.
class Launchers {
 public:
  /// Is called without the lock, and must not throw.
  using Launch = std::function<void()>;
  /// The functions are called under the lock.
  struct Setup {
    std::mutex& mutex;
    std::function<bool()> has_work;
    std::function<Launch()> take_next;  ///< Returns nothing if that job is not to start after all.
  };

  explicit Launchers(Setup setup) : setup_(std::move(setup)) {}

  /// Starts the first thread, before there is work. The destructor waits for `dismiss`.
  void start() { add_thread(); }

  // These need the lock.
  void wake() { ready_.notify_one(); }
  void dismiss();

 private:
  void add_thread();
  bool may_launch() const;
  /// Returns false once dismissed.
  bool await_turn(std::unique_lock<std::mutex>& lock);
  void work();

  const Setup setup_;
  std::condition_variable ready_;
  std::list<std::chrono::steady_clock::time_point> under_way_;  ///< When each launch began.
  bool is_timing_ = false;  ///< Whether an idle thread is looking out for a launch that stalls.
  bool is_dismissed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace detent::engine
