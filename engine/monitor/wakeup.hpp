#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/timed_wait.hpp"

namespace detent::engine {

/// The reasons for which other threads wake the monitor. Thread-safe.
class Wakeup {
 public:
  /// The executor has something to collect.
  void note_progress() { raise(has_progress_); }
  /// The store has something new.
  void request_poll() { raise(must_poll_); }

  bool has_progress() const { return has_progress_; }
  void clear_progress() { has_progress_ = false; }
  bool take_poll_request() { return must_poll_.exchange(false); }

  struct Reasons {
    bool progress;
    bool poll;
  };
  /// Waits that long in real time, or for one of the reasons.
  void wait(std::chrono::nanoseconds longest, Reasons reasons) {
    std::unique_lock lock(mutex_);
    wait_for(raised_, lock, longest,
             [&] { return (reasons.progress && has_progress_) || (reasons.poll && must_poll_); });
  }

 private:
  void raise(std::atomic<bool>& flag) {
    const std::scoped_lock lock(mutex_);
    flag = true;
    raised_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable raised_;
  std::atomic<bool> has_progress_ = false;
  std::atomic<bool> must_poll_ = true;
};

}  // namespace detent::engine
