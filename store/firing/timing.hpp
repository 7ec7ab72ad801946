#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

/// All that decides a trigger's times, parsed. Jitter is no part of them: it only delays starts.
struct Timing {
  Schedule schedule;
  Zone zone;
  std::optional<Calendar> calendar;
  MisfirePolicy policy;

  /// Throws InvalidInput.
  static Timing of(Transaction& transaction, const TriggerRow& row);
  static std::optional<Timing> if_valid(Transaction& transaction, const TriggerRow& row);
  /// Parses the schedule alone. Throws InvalidInput.
  static Schedule schedule_of(Transaction& transaction, const TriggerRow& row);
  /// Given the row's schedule, parsed.
  static Timing of(Transaction& transaction, const TriggerRow& row, Schedule schedule);

  Timeline timeline(const TriggerRow& row) const {
    return {schedule,           zone,
            row.anchor,         row.definition.start,
            row.definition.end, calendar ? &*calendar : nullptr};
  }
  /// Whether it has one time and no other, as `at` and `in` have. Such work is never dropped unasked.
  bool is_one_shot() const;
  bool is_fixed_delay() const { return schedule.kind() == Schedule::Kind::fixed_delay; }
};

/// False for a trigger that is not valid.
bool is_one_shot(Transaction& transaction, const TriggerRow& row);

}  // namespace detent::store
