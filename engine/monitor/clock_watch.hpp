#pragma once

#include "engine/listeners.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Notices that the clock has gone back, and brings the triggers back with it. Not thread-safe.
class ClockWatch {
 public:
  ClockWatch(store::JobStore& store, const Listeners& listeners, std::string node)
      : store_(store), listeners_(listeners), node_(std::move(node)) {}

  /// The store has been written at this time.
  void note(Instant time) { latest_ = std::max(latest_, time); }
  /// Returns whether the clock has gone back since the last time.
  bool check(Instant now);

 private:
  store::JobStore& store_;
  const Listeners& listeners_;
  std::string node_;
  Instant latest_ = Instant::max();  ///< Unknown at first, so that a start looks for a step back too.
};

}  // namespace detent::engine
