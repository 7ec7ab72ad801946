#include "next_time.hpp"

#include <fmt/format.h>

namespace detent::store {
namespace {

using namespace std::chrono_literals;

/// An `at` no further back than this fires once. An older one is recorded as skipped.
constexpr Duration just_past = 2min;
constexpr std::int64_t most_counted = 100'000;

bool has_run_under_way(Transaction& transaction, const TriggerRow& row) {
  return transaction.db()
      .integer(
          "SELECT seq FROM detent_live WHERE trigger_id = ?1 UNION ALL "
          "SELECT seq FROM detent_queued WHERE trigger_id = ?1",
          {row.id})
      .has_value();
}

}  // namespace

bool is_spent(Transaction& transaction, const TriggerRow& row, Instant time) {
  return time <= row.spent_until &&
         transaction.db().integer("SELECT due_at FROM detent_spent WHERE trigger_id = ?1 AND due_at = ?2",
                                  {row.id, time});
}

void set_next(Transaction& transaction, TriggerRow& row, const Timing& timing, std::optional<Instant> next) {
  while (next && is_spent(transaction, row, *next)) {
    const Timeline timeline = timing.timeline(row);
    // A fixed delay has no phase to keep, so it only has to miss the spent time by a millisecond.
    next = timing.is_fixed_delay() ? timeline.after_run(*next - timing.schedule.pause_between_runs() + 1ms)
                                   : timeline.next_after(*next);
  }
  Progress& progress = row.progress;
  progress.next = next;
  if (progress.state == TriggerState::active || progress.state == TriggerState::complete) {
    const bool goes_on = next || timing.schedule.kind() == Schedule::Kind::after;
    progress.state = goes_on ? TriggerState::active : TriggerState::complete;
  }
}

void plan_afresh(Transaction& transaction, TriggerRow& row, const Timing& timing, Instant anchor) {
  row.anchor = anchor;
  const Timeline timeline = timing.timeline(row);
  auto first = timeline.first();
  // The old schedule may have fired this very time, or been claimed a moment ahead.
  if (first && first <= row.progress.prev && !timing.is_fixed_delay())
    first = timeline.next_after(*row.progress.prev);
  if (first && first == row.progress.prev) first = timeline.after_run(*first);
  if (first && *first < anchor - just_past) {
    record_skip(transaction, row, *first, 1, rule::past, "its time had passed when it was added");
    first.reset();
  }
  set_next(transaction, row, timing, first);
}

void replan_in_phase(Transaction& transaction, TriggerRow& row, const Timing& timing) {
  const Progress& progress = row.progress;
  const Timeline timeline = timing.timeline(row);
  const auto first = timeline.first();
  if (timing.is_fixed_delay()) {
    if (!progress.next && progress.state != TriggerState::complete) return;  // Its run is under way.
    if (progress.prev < row.anchor && first >= transaction.now())
      return set_next(transaction, row, timing, first);
    // The old calendar may have put it off, or ended it, so the pause counts from now at the latest.
    const Instant ended =
        progress.next ? *progress.next - timing.schedule.pause_between_runs() : transaction.now();
    const Instant from = std::min(ended, transaction.now());
    return set_next(transaction, row, timing,
                    timeline.after_run(std::max(from, progress.prev.value_or(from))));
  }
  Instant after = std::min(transaction.now(), progress.next.value_or(transaction.now())) - 1ms;
  // Under a new jitter, the time that last fired would otherwise come again.
  if (progress.prev) after = std::max(after, *progress.prev + timing.jitter);
  set_next(transaction, row, timing, !first || *first > after ? first : timeline.next_after(after));
}

void go_on_from_now(Transaction& transaction, TriggerRow& row) {
  if (!row.problem.empty()) return;
  const Timing timing = Timing::of(transaction, row);
  const Timeline timeline = timing.timeline(row);
  const Instant now = transaction.now();
  const auto stale = row.progress.next;
  if (stale >= now) return set_next(transaction, row, timing, stale);
  if (timing.is_fixed_delay()) {
    if (stale || !has_run_under_way(transaction, row))
      set_next(transaction, row, timing, timeline.after_run(now));
    return;
  }
  const auto next = stale ? timeline.next_after(now - 1ms) : std::nullopt;
  // Times that pass during a pause are not due, but a trigger whose last time passes gets a record.
  if (stale && !next) {
    record_skip(transaction, row, *stale, 1 + timeline.count_between(*stale, now, most_counted), rule::paused,
                "its last time passed while it was paused");
  }
  set_next(transaction, row, timing, next);
}

void skip_overdue(Transaction& transaction, TriggerRow& row, std::string_view rule) {
  const auto due = row.progress.next;
  // A pause may be dated ahead of a clock that has since gone back.
  const Instant until = std::min(transaction.tasks().get(row.task_id)->paused_at.value_or(transaction.now()),
                                 transaction.now());
  if (!due || *due >= until || row.progress.state != TriggerState::active) return;
  const auto timing = Timing::if_valid(transaction, row);
  if (!timing) return;  // An invalid trigger has no due times.
  const Timeline timeline = timing->timeline(row);
  record_skip(transaction, row, *due, 1 + timeline.count_between(*due, until - 1ms, most_counted), rule,
              fmt::format("it was overdue when the trigger was {}", rule));
  set_next(transaction, row, *timing,
           timing->is_fixed_delay() ? timeline.after_run(until) : timeline.next_after(until - 1ms));
}

void record_skip(Transaction& transaction, TriggerRow& row, Instant first, std::int64_t missed,
                 std::string_view rule, std::string message, Id node) {
  RunRow run = transaction.runs().create(row.task_id, &row, first, rule);
  run.status = RunStatus::skipped;
  run.missed = missed;
  run.message = std::move(message);
  run.node = node;
  transaction.runs().archive(std::move(run));
}

}  // namespace detent::store
