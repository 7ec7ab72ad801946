#pragma once

#include "ages.hpp"

namespace detent::store {

inline constexpr std::int64_t usual_runs_per_trigger = 10'000;
/// Failures, and the attempts that follow them, are counted apart.
inline constexpr std::int64_t failures_per_trigger = 10'000;
/// Unless a count was set, beyond the store's newest `roomy_records`, a trigger keeps no more than this many,
/// so that the history of very many busy triggers levels off too.
inline constexpr std::int64_t crowded_runs_per_trigger = 100;
inline constexpr std::int64_t roomy_records = 1'000'000;

/// One pass over the store that deletes what has expired, taken a step at a time.
struct Sweep {
  enum class Stage { history, triggers, logs, done };

  Stage stage = Stage::history;
  Id after = 0;
  Expiry expiry;
  std::int64_t records_seen = 0;
};

/// Looks at about `rows` rows, moves the sweep on, and returns how many records it deleted.
std::int64_t prune(Transaction& transaction, Sweep& sweep, const Retention& retention, std::int64_t rows);

}  // namespace detent::store
