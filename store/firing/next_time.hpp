#pragma once

#include "timing.hpp"

// Where a trigger's next time comes from. These change the row, and leave saving it to the caller.

namespace detent::store {

/// Whether the time already ran, while the clock was ahead.
bool is_spent(Transaction& transaction, const TriggerRow& row, Instant time);

/// Sets the next time, passing over spent ones. With none, the trigger is complete unless it waits for an
/// event.
void set_next(Transaction& transaction, TriggerRow& row, const Timing& timing, std::optional<Instant> next);

/// Starts the schedule over, at `anchor`.
void plan_afresh(Transaction& transaction, TriggerRow& row, const Timing& timing, Instant anchor);

/// Keeps the phase, after a change of zone, end, calendar or jitter. Overdue times stay due.
void replan_in_phase(Transaction& transaction, TriggerRow& row, const Timing& timing);

/// Goes on from now, after a time in which the trigger had no due times.
void go_on_from_now(Transaction& transaction, TriggerRow& row);

/// Accounts for the times that were due before now, or before its task was paused, and moves past them.
void skip_overdue(Transaction& transaction, TriggerRow& row, std::string_view rule);

/// Records that `missed` times, from `first` on, did not run.
void record_skip(Transaction& transaction, TriggerRow& row, Instant first, std::int64_t missed,
                 std::string_view rule, std::string message, Id node = 0);

}  // namespace detent::store
