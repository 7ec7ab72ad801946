#include "zone_move.hpp"

#include <algorithm>
#include <set>

#include "next_time.hpp"
#include "triggers/src/zone_shift.hpp"

namespace detent::store {
namespace {

using namespace std::chrono_literals;

/// No change of zone or of rules moves a time further.
constexpr Duration largest_shift = 48h;

/// Marks the local times that have run as spent at their new instants, so that no later edit or resumption
/// plans them again. Returns the latest instant of those that ran by `present`.
Instant move_spent(Transaction& transaction, TriggerRow& row, const Timeline& before, const Timeline& after,
                   Instant present) {
  const auto moved = [&](Instant time) {
    return triggers::counterpart(before, after.zone, time).value_or(time);
  };
  const Instant recent = present - largest_shift;
  Instant done_until = Instant::min();
  std::set<Instant> spent;
  if (row.spent_until > recent) {
    for (const std::int64_t stored : transaction.db().integers(
             "DELETE FROM detent_spent WHERE trigger_id = ?1 AND due_at > ?2 RETURNING due_at",
             {row.id, recent})) {
      const Instant time{Duration(stored)};
      spent.insert(moved(time));
      if (time <= present) done_until = std::max(done_until, moved(time));
    }
  }
  if (const auto prev = row.progress.prev; prev > recent) {
    const Instant last = moved(*prev);
    if (last != *prev) spent.insert(last);
    for (auto time = last > *prev ? after.next_after(*prev) : std::nullopt; time && *time < last;
         time = after.next_after(*time)) {
      spent.insert(*time);
    }
    done_until = std::max(done_until, last);
  }
  for (const Instant time : spent) spend(transaction, row, time);
  return done_until;
}

}  // namespace

void move_to_zone(Transaction& transaction, TriggerRow& row, const Timeline& before, const Timing& timing) {
  if (timing.is_fixed_delay()) {
    if (timing.calendar) replan_in_phase(transaction, row, timing);
    return;
  }
  const Timeline after = timing.timeline(row);
  const auto due = row.progress.next;
  const auto prev = row.progress.prev;
  const Instant present = std::max(transaction.now(), prev.value_or(Instant::min()));
  const Instant done_until = move_spent(transaction, row, before, after, present);

  // The new rules may also have a time that the old ones lacked, unless an operator has put the trigger
  // off.
  auto next = after.next_after(std::max(present, done_until));
  if (due) {
    auto same = triggers::counterpart(before, after.zone, *due);
    if (!same) return;  // An operator chose that instant.
    same = after.next_after(*same - 1ms);
    // Two runs never share an instant, and they go in order.
    if (same && same <= prev) same = *prev + 1ms;
    const auto unforced = before.next_after(present);
    if (!next || (unforced && unforced < due) || (same && same < next)) next = same;
    if (!next) record_skip(transaction, row, *due, 1, rule::changed, "its zone's new rules leave it no time");
  }
  set_next(transaction, row, timing, next);
}

}  // namespace detent::store
