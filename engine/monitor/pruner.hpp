#pragma once

#include <detent/clock.hpp>

#include "store/job_store.hpp"
#include "store/upkeep/pruning.hpp"

namespace detent::engine {

/// Paces the pruning of history, so that it keeps up with any rate of fires and never holds the store for
/// long.
class Pruner {
 public:
  Pruner(store::JobStore& store, Retention retention) : store_(store), retention_(retention) {}

  void note(const store::RunRow& recorded);
  /// Takes a step if a sweep is due and enough has been recorded since the last, or if `is_idle_moment`.
  /// Returns whether it did.
  bool step(Clock::Steady now, bool is_idle_moment);

 private:
  store::JobStore& store_;
  Retention retention_;
  store::Sweep sweep_{.stage = store::Sweep::Stage::done};
  std::optional<Clock::Steady> last_start_;
  std::optional<Clock::Steady> last_passage_;  ///< When the store was last told that time had passed.
  std::int64_t displaced_ = 0;  ///< Since the last start: records that may have pushed an older one out.
  std::int64_t credit_ = 0;     ///< In rows to look at.
};

}  // namespace detent::engine
