#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

struct Removed {
  Target target;
  std::int64_t triggers = 0;
  std::int64_t fired = 0;  ///< Triggers whose last run is over.
  std::int64_t cancelled = 0;
  std::vector<Id> claimed;  ///< Runs that some node holds, and may have started.
};
Removed remove(Transaction& transaction, const Target& target, IfWaiting if_waiting);

/// Leaves a record if the trigger, which is to go with its task, is a waiting one-shot. Returns whether it
/// is.
bool record_discard(Transaction& transaction, TriggerRow& row);

/// These take a trigger with its details, or a task. Follow them with `cancel_inactive`.
void remove_trigger(Transaction& transaction, TriggerRow& row);
void remove_task(Transaction& transaction, TaskRow row);
/// For a task that a file has dropped, or SQL has deleted. While it has waiting work it stays, and takes
/// nothing new.
void retire_task(Transaction& transaction, TaskRow row);

/// Removes those of the transaction's `retiring_tasks` whose work has ended.
void finish_retiring(Transaction& transaction);
/// The problem of a retiring task's triggers, but for its one-shots.
std::string retiring_problem(const TaskRow& task);

}  // namespace detent::store
