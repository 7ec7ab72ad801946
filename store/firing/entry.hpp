#pragma once

#include "store/db/cells.hpp"

namespace detent::store {

/// A trigger or a queued run, and when it wants a node. It is a hint: the store decides at the claim.
struct Entry {
  enum class Kind { trigger, queued, follower, backfill };
  static constexpr int kinds = 4;

  Kind kind = Kind::trigger;
  Id id = 0;  ///< The trigger's, or the run's seq.
  Id task = 0;
  int priority = 5;
  std::optional<Instant> time;  ///< Nothing if it wants none.
};

}  // namespace detent::store
