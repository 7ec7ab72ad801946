#pragma once

#include <deque>

#include "run_row.hpp"

namespace detent::store {

/// Claims that an edit has overtaken. A node in the same process takes back those that have not started.
struct Revocations {
  /// Paused, removed or uninstalled.
  std::vector<Id> inactive_tasks;
  std::vector<Id> inactive_triggers;
  std::vector<Id> retimed_triggers;  ///< Only claims whose time has yet to come.
  std::vector<Id> cancelled_records;
  Id last_record = 0;  ///< Later claims were made after the edit, and stand.

  bool empty() const {
    return inactive_tasks.empty() && inactive_triggers.empty() && retimed_triggers.empty() &&
           cancelled_records.empty();
  }
};

/// What a transaction did that its own process must act on, once it has been committed.
struct Effects {
  Instant time;
  Revocations revocations;
  /// The records that ended without a job of this node's: skipped, cancelled, found interrupted.
  std::deque<Attempt> ended;
  /// Retiring tasks some of whose work has ended. The store looks at them before it commits.
  std::vector<Id> retiring_tasks;
  /// How soon nodes need to read the change feed, if it has anything new.
  std::optional<Instant> matters_from;
};

}  // namespace detent::store
