#pragma once

#include "engine/listeners.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Whether a node can use its store. It logs when that changes. Only `error` may be called from any thread.
class StoreHealth {
 public:
  explicit StoreHealth(const Listeners& listeners) : listeners_(listeners) {}

  void fail(std::string error);
  void recover();
  /// Warns if a reader makes the store's log grow, and again each time that it has doubled.
  void watch_log(store::JobStore& store);
  bool is_failing() const { return failing_since_.has_value(); }
  /// By the system's clock, since a database does not recover on a manual one.
  bool has_failed_for(Duration time) const {
    return failing_since_ && std::chrono::steady_clock::now() - *failing_since_ > time;
  }
  /// Empty while the store works.
  std::string error() const;

 private:
  const Listeners& listeners_;
  std::optional<Clock::Steady> failing_since_;
  std::int64_t warned_of_bytes_ = 0;
  mutable std::mutex mutex_;
  std::string error_;
};

}  // namespace detent::engine
