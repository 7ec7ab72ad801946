#include "clock_step.hpp"

#include "next_time.hpp"
#include "store/tables/chain.hpp"

namespace detent::store {
namespace {

/// Marks the times after now that are on record. Returns the time after which nothing else can have run.
Instant mark_spent(Transaction& transaction, TriggerRow& row) {
  const Instant now = transaction.now();
  std::vector<Instant> spent;
  std::optional<Instant> prev;
  std::optional<RunRow> oldest;
  std::int64_t unseen = row.progress.records;
  visit_records(transaction, row.id, [&](const RunRow& run) {
    --unseen;
    const bool is_past = run.status > RunStatus::running;
    if (is_past) oldest = run;
    if (run.rule == rule::backfill && run.scheduled > now && run.has_run()) spent.push_back(run.scheduled);
    if (!run.is_due_time()) return true;
    if (run.scheduled > now && run.missed <= 1) spent.push_back(run.scheduled);
    if (run.scheduled > now || run.status == RunStatus::skipped) return true;
    if (run.scheduled > prev) prev = run.scheduled;
    if (is_past) unseen = 0;  // The records before this one are for earlier times.
    return !is_past;
  });
  for (const Instant time : spent) spend(transaction, row, time);
  if (row.progress.prev > now) row.progress.prev = prev;
  return oldest && unseen > 0 ? std::max(made_by(*oldest), now) : now;
}

void rewind_trigger(Transaction& transaction, TriggerRow& row) {
  row.progress.touched = transaction.now();
  // Even one with no next time, since it may be given a new schedule or calendar.
  const Instant after = mark_spent(transaction, row);
  const auto timing = Timing::if_valid(transaction, row);
  if (!timing) return;
  if (row.progress.next && row.anchor > transaction.now() && row.progress.fire_count == 0) {
    return plan_afresh(transaction, row, *timing, transaction.now());
  }
  // A set number of times counts from the anchor, so moving it would give them again.
  if (!timing->schedule.is_finite()) row.anchor = std::min(row.anchor, transaction.now());
  if (!row.progress.next) return;
  const Timeline timeline = timing->timeline(row);
  const auto next =
      timing->is_fixed_delay() ? timeline.after_run(transaction.now()) : timeline.next_after(after);
  if (next && next < row.progress.next) set_next(transaction, row, *timing, next);
}

}  // namespace

std::size_t rewind(Transaction& transaction) {
  const Instant ahead = transaction.now() + small_step_back;
  const auto ids =
      transaction.db().integers("SELECT id FROM detent_progress WHERE touched_at > ?1 ORDER BY id", {ahead});
  transaction.triggers().for_each(ids, [&](TriggerRow& row) {
    rewind_trigger(transaction, row);
    transaction.triggers().save(row);
  });
  for (const Id seq : transaction.db().integers(
           "UPDATE detent_queued SET not_before = not_before - queued_at + ?2, queued_at = ?2 "
           "WHERE queued_at > ?1 RETURNING seq",
           {ahead, transaction.now()})) {
    transaction.feed().announce(Topic::queued, seq);
  }
  return ids.size();
}

}  // namespace detent::store
