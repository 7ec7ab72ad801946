#pragma once

#include "transaction.hpp"

// What operators do to triggers and runs.

namespace detent::store {

// These change one trigger, with its details, or one task. Follow them with `cancel_halted`.
void pause_trigger(Transaction& transaction, TriggerRow& row);
void resume_trigger(Transaction& transaction, TriggerRow& row);
void remove_trigger(Transaction& transaction, TriggerRow& row);
void remove_task(Transaction& transaction, TaskRow row);

/// Cancels the queued runs that the triggers and tasks halted in this transaction will now never start.
void cancel_halted(Transaction& transaction);

/// What becomes of an attempt that has not started, given its trigger and task as they are now.
struct Verdict {
  enum class Kind { go, hold, cancel } kind = Kind::go;
  std::string_view reason;
};
Verdict judge_unstarted(Transaction& transaction, const RunRow& run);

void pause(Transaction& transaction, const Target& target);
void resume(Transaction& transaction, const Target& target);

struct Removed {
  Target target;
  std::int64_t triggers = 0;
  std::int64_t fired = 0;   ///< Triggers whose last run is over.
  std::vector<Id> claimed;  ///< Runs that some node holds, and may have started.
};
Removed remove(Transaction& transaction, const Target& target);

RunId fire(Transaction& transaction, const Target& target, const Params& params);
int redo(Transaction& transaction, RunId run);
/// Returns the attempt's seq if a node holds it, and has been told to stop it.
std::optional<Id> cancel(Transaction& transaction, RunId run);

std::vector<Instant> missing_times(Transaction& transaction, const Target& target, Instant from, Instant to);
std::vector<RunId> backfill(Transaction& transaction, const Target& target, Instant from, Instant to);

}  // namespace detent::store
