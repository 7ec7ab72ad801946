#pragma once

#include "engine/listeners.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Logs what other nodes' loads have removed. Not thread-safe.
class LoadLog {
 public:
  LoadLog(store::JobStore& store, const Clock& clock, const Listeners& listeners, const std::string& node);

  /// Called in each poll's read, and then once more outside it. The first poll comes before any claim.
  void look(store::Transaction& transaction);
  void act();
};

}  // namespace detent::engine
