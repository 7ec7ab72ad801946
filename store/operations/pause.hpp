#pragma once

#include "store/tables/transaction.hpp"

// Pauses are holds at four levels, each made and lifted by itself.

namespace detent::store {

/// Pausing what is paused keeps the later of the two ends.
void pause(Transaction& transaction, const Target& target, const PauseOptions& options);
/// Lifts the hold at the target's own level. For a trigger or a task, it also revives what was uninstalled.
/// Returns what the target turned out to mean.
Target resume(Transaction& transaction, const Target& target);
/// The holds that cover the target, and some of those within it.
std::vector<Hold> list_holds(Transaction& transaction, const Target& target);

/// Whether a hold has reached its end, and lifting those that have, each as of its end.
bool has_ended_holds(Transaction& transaction);
void lift_ended_holds(Transaction& transaction);

/// Brings tasks that have come into being under the holds that cover them. Only those that `keep_own` still
/// have a hold of their own from an earlier life.
void apply_holds(Transaction& transaction, const std::vector<Id>& tasks, bool keep_own);

/// These take a trigger with its details. Follow a pause with `cancel_inactive`.
void pause_trigger(Transaction& transaction, TriggerRow& row);
void resume_trigger(Transaction& transaction, TriggerRow& row);

/// Skips a trigger's next time, with a record, and returns it.
Instant skip_next(Transaction& transaction, const Target& target);

}  // namespace detent::store
