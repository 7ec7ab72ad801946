#pragma once

#include "transaction.hpp"

// Where a trigger's next time comes from. These change the row, and leave saving it to the caller.

namespace detent::store {

/// A trigger's text, parsed.
struct Timing {
  Schedule schedule;
  Zone zone;
  std::optional<Calendar> calendar;
  Duration jitter;
  MisfirePolicy policy;

  /// Throws InvalidInput.
  static Timing of(Transaction& transaction, const TriggerRow& row);
  static std::optional<Timing> if_valid(Transaction& transaction, const TriggerRow& row);
  /// Given the row's schedule, parsed.
  static Timing of(Transaction& transaction, const TriggerRow& row, Schedule schedule);

  Timeline timeline(const TriggerRow& row) const {
    return {schedule, zone, row.anchor, row.start, row.end, calendar ? &*calendar : nullptr, jitter};
  }
  bool is_fixed_delay() const { return schedule.kind() == Schedule::Kind::fixed_delay; }
};

Calendar::Lookup calendar_lookup(Transaction& transaction, const std::string& service);

/// Whether nothing holds the trigger back, whether or not it has a next time.
bool is_in_force(const TriggerRow& row, const TaskRow& task);

/// Whether the time already ran, while the clock was ahead.
bool is_spent(Transaction& transaction, const TriggerRow& row, Instant time);

/// Sets the next time, passing over spent ones. With none, the trigger is complete unless it waits for an
/// event.
void set_next(Transaction& transaction, TriggerRow& row, const Timing& timing, std::optional<Instant> next);

/// Starts the schedule over, at `anchor`.
void plan_afresh(Transaction& transaction, TriggerRow& row, const Timing& timing, Instant anchor);

/// Keeps the phase, after a change of zone, end, calendar or jitter. Overdue times stay due.
void reshape(Transaction& transaction, TriggerRow& row, const Timing& timing);

/// Goes on from now, after a time in which the trigger had no due times.
void go_on_from_now(Transaction& transaction, TriggerRow& row);

/// Accounts for the times that were due before now, or before its task was paused, and moves past them.
void skip_overdue(Transaction& transaction, TriggerRow& row, std::string_view rule);

/// Records that `missed` times, from `first` on, did not run.
void record_skip(Transaction& transaction, TriggerRow& row, Instant first, std::int64_t missed,
                 std::string_view rule, std::string message, Id node = 0);

/// Parses a trigger that has its details, clears its `problem` and sets `follows`. Throws InvalidInput.
Timing compile_trigger(Transaction& transaction, TriggerRow& row, const Schedule& schedule);
/// The same for a row that an operator may have written. If it is invalid, that becomes its `problem`.
std::optional<Timing> check_trigger(Transaction& transaction, TriggerRow& row);

/// Checks the trigger again. One that has stopped being invalid starts over, unless it still has a next time.
void recheck(Transaction& transaction, TriggerRow& row);

/// Saves a trigger that has been checked, as invalid if it closes a cycle.
void save_unless_cyclic(Transaction& transaction, TriggerRow& row);

/// The cycle in words, if the `after` triggers that lead on from these tasks form one.
std::optional<std::string> find_stored_cycle(Transaction& transaction, std::vector<Id> tasks);

}  // namespace detent::store
