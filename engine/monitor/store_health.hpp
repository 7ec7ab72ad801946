#pragma once

#include "engine/listeners.hpp"

namespace detent::engine {

/// Whether a node can use its store. It logs when that changes. Only `error` may be called from any thread.
class StoreHealth {
 public:
  explicit StoreHealth(const Listeners& listeners) : listeners_(listeners) {}

  void fail(std::string error);
  void recover();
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
  mutable std::mutex mutex_;
  std::string error_;
};

}  // namespace detent::engine
