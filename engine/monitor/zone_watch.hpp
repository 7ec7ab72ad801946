#pragma once

#include "engine/listeners.hpp"
#include "store/firing/zone_change.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Follows updates of the machine's zone files. Not thread-safe.
class ZoneWatch {
 public:
  ZoneWatch(store::JobStore& store, const Clock& clock, const Listeners& listeners, std::string node)
      : store_(store), clock_(clock), listeners_(listeners), node_(std::move(node)) {}

  /// Called in each poll's read, and then once more outside it. The first poll comes before any claim.
  void look(store::Transaction& transaction);
  /// Returns whether it wrote to the store.
  bool act();

 private:
  store::JobStore& store_;
  const Clock& clock_;
  const Listeners& listeners_;
  std::string node_;
  Clock::Steady next_look_ = Clock::Steady::min();
  store::ZoneComparison seen_;
  std::set<std::string> rechecked_;  ///< The zones for whose sake it has tried invalid triggers again.
  std::vector<std::string> warned_of_;
};

}  // namespace detent::engine
