#pragma once

#include "timing.hpp"

// Where a trigger's next time comes from. These change the row, and leave saving it to the caller.

namespace detent::store {

/// Whether one of its runs is queued or live.
bool has_run_under_way(Transaction& transaction, const TriggerRow& row);

/// Keeps the time from running when it comes.
void spend(Transaction& transaction, TriggerRow& row, Instant time);
void unspend(Transaction& transaction, const TriggerRow& row, Instant time);
/// Whether the time ran while the clock was ahead or in a backfill, or was skipped by an operator.
bool is_spent(Transaction& transaction, const TriggerRow& row, Instant time);

/// Sets the next time, passing over spent ones. With none, the trigger is complete unless it waits for an
/// event.
void set_next(Transaction& transaction, TriggerRow& row, const Timing& timing, std::optional<Instant> next);

/// What a new `at` in the past means. Whoever adds one wants it run, but a file's may be long forgotten.
enum class PastTime { runs, is_stale };
/// Starts the schedule over, at `anchor`.
void plan_afresh(Transaction& transaction, TriggerRow& row, const Timing& timing, Instant anchor,
                 PastTime past_time = PastTime::runs);

/// Keeps the phase, after a change of zone, end or calendar. Overdue times stay due.
void replan_in_phase(Transaction& transaction, TriggerRow& row, const Timing& timing);

/// Goes on from now, after a time in which the trigger had no due times. A one-shot keeps its time.
void go_on_from_now(Transaction& transaction, TriggerRow& row);

/// Accounts for the times that were due before now, and moves past them. A recurring trigger has none while
/// it is held. A one-shot's comes all the same, and for a pause it waits instead.
void skip_overdue(Transaction& transaction, TriggerRow& row, std::string_view rule);

/// Has nodes look again at the trigger's queued runs.
void announce_queued(Transaction& transaction, const TriggerRow& row);

/// Records that `missed` times, from `first` on, did not run.
void record_skip(Transaction& transaction, TriggerRow& row, Instant first, std::int64_t missed,
                 std::string_view rule, std::string message, Id node = 0);

}  // namespace detent::store
