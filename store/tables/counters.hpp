#pragma once

#include "store/db/cells.hpp"

namespace detent::store {

/// The one row of detent_store. Ids come from here, and are never used again.
struct Counters {
  Id task = 0;
  Id trigger = 0;
  Id record = 0;
  Id announcement = 0;
  /// Differs after any change to a task or a calendar, which sessions cache.
  std::int64_t definitions_version = 0;

  std::int64_t identity = 0;             ///< Random, so that no two stores give a run the same key.
  std::optional<Instant> release_at;     ///< When the next hold ends by itself.
  std::optional<Duration> history_age;   ///< The age limit of the node that pruned last.
  std::optional<Instant> expired_until;  ///< Triggers that ended by then may be gone, with their history.
  std::optional<Instant> pruned_until;   ///< No record that ended later has been pruned.

  static constexpr std::string_view columns =
      "last_task, last_trigger, last_record, last_change, catalog, identity, release_at, history_age, "
      "expired_until, pruned_until";
  auto cells() {
    return std::tie(task, trigger, record, announcement, definitions_version, identity, release_at,
                    history_age, expired_until, pruned_until);
  }
  bool operator==(const Counters&) const = default;
};

}  // namespace detent::store
