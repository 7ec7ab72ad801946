#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

struct Removed {
  Target target;
  std::int64_t triggers = 0;
  std::int64_t fired = 0;   ///< Triggers whose last run is over.
  std::vector<Id> claimed;  ///< Runs that some node holds, and may have started.
};
Removed remove(Transaction& transaction, const Target& target);

/// These take a trigger with its details, or a task. Follow them with `cancel_inactive`.
void remove_trigger(Transaction& transaction, TriggerRow& row);
void remove_task(Transaction& transaction, TaskRow row);
/// Removes a task that a file has dropped.
void retire_task(Transaction& transaction, TaskRow row);

}  // namespace detent::store
