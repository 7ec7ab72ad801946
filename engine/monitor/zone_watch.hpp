#pragma once

#include "engine/listeners.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Follows updates of the machine's zone files. Not thread-safe.
class ZoneWatch {
 public:
  ZoneWatch(store::JobStore& store, const Clock& clock, const Listeners& listeners, const std::string& node);

  /// Called in each poll's read, and then once more outside it. The first poll comes before any claim.
  void look(store::Transaction& transaction);
  /// Returns whether it wrote to the store.
  bool act();
};

}  // namespace detent::engine
