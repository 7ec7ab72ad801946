#include "next_time.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/tables/chain.hpp"
#include "store/tables/hold_key.hpp"

namespace detent::store {
namespace {

using namespace std::chrono_literals;

/// A file's new `at` that is further back than this is stale.
constexpr Duration just_past = 2min;
constexpr std::int64_t most_counted = 100'000;

bool has_run_at(Transaction& transaction, const TriggerRow& row, Instant time) {
  return row.progress.records > 0 &&
         std::ranges::any_of(records_of(transaction, row.id), [&](const RunRow& run) {
           return run.scheduled == time && run.rule != rule::manual && run.has_run();
         });
}

/// Why a new one-shot's time is skipped, or nothing.
std::string_view reason_to_skip(Transaction& transaction, Instant time, Instant anchor, PastTime past_time) {
  const Counters& counters = transaction.counters();
  if (time < anchor - counters.history_age.value_or(Retention().age) ||
      (time < anchor && time <= counters.expired_until))
    return "its time is older than the history, so it may have run before";
  if (past_time == PastTime::is_stale && time < anchor - just_past)
    return "its time had passed when it was added";
  return {};
}

/// An excluded time is not due, but a one-shot has no other, and must not end without a trace.
void record_if_excluded(Transaction& transaction, TriggerRow& row, const Timing& timing,
                        std::optional<Instant> time) {
  if (!time || !timing.calendar || !timing.calendar->excludes(*time, timing.zone) || !timing.is_one_shot() ||
      has_run_at(transaction, row, *time))
    return;
  record_skip(transaction, row, *time, 1, rule::excluded, "its calendar excludes its only time");
}

/// Up to when a recurring trigger has had due times: now, or the start of a pause that covers it.
Instant due_until(Transaction& transaction, const TriggerRow& row) {
  // A pause may be dated ahead of a clock that has since gone back.
  const Instant now = transaction.now();
  const Instant until = std::min(transaction.tasks().get(row.task_id)->paused_at.value_or(now), now);
  if (row.progress.state == TriggerState::active) return until;
  const auto since = transaction.db().integer("SELECT since FROM detent_holds WHERE scope = ?1",
                                              {hold_key::of_trigger(row.id)});
  return since ? std::min(Instant(Duration(*since)), until) : Instant::min();
}

}  // namespace

bool has_run_under_way(Transaction& transaction, const TriggerRow& row) {
  return transaction.db()
      .integer(
          "SELECT seq FROM detent_live WHERE trigger_id = ?1 UNION ALL "
          "SELECT seq FROM detent_queued WHERE trigger_id = ?1",
          {row.id})
      .has_value();
}

void spend(Transaction& transaction, TriggerRow& row, Instant time) {
  transaction.db().query("INSERT INTO detent_spent VALUES (?1, ?2) ON CONFLICT DO NOTHING", {row.id, time});
  if (time > row.spent_until) row.spent_until = time;
}

void unspend(Transaction& transaction, const TriggerRow& row, Instant time) {
  transaction.db().query("DELETE FROM detent_spent WHERE trigger_id = ?1 AND due_at = ?2", {row.id, time});
}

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

void plan_afresh(Transaction& transaction, TriggerRow& row, const Timing& timing, Instant anchor,
                 PastTime past_time) {
  row.anchor = anchor;
  announce_queued(transaction, row);  // One may have been held by what the trigger was before.
  const Timeline timeline = timing.timeline(row);
  auto first = timeline.first();
  if (!first)
    record_if_excluded(transaction, row, timing, Timeline{timing.schedule, timing.zone, anchor}.first());
  if (first && timing.schedule.kind() == Schedule::Kind::at) {
    if (first == row.progress.prev || has_run_at(transaction, row, *first)) {
      first.reset();
    } else if (const auto reason = reason_to_skip(transaction, *first, anchor, past_time); !reason.empty()) {
      record_skip(transaction, row, *std::exchange(first, std::nullopt), 1, rule::past, std::string(reason));
    }
  } else if (first && first <= row.progress.prev) {
    // The old schedule may have fired this very time, or been claimed a moment ahead.
    const Instant prev = *row.progress.prev;
    if (timing.is_one_shot()) {
      first = prev + 1ms;
    } else if (!timing.is_fixed_delay()) {
      first = timeline.next_after(prev);
    } else if (first == prev) {
      first = timeline.after_run(prev);
    }
  }
  set_next(transaction, row, timing, first);
}

void replan_in_phase(Transaction& transaction, TriggerRow& row, const Timing& timing) {
  const Progress& progress = row.progress;
  const Timeline timeline = timing.timeline(row);
  const auto first = timeline.first();
  announce_queued(transaction, row);  // One may be waiting for the old calendar to open.
  // A one-shot may be for a time before the one that it last ran.
  if (timing.is_one_shot() && progress.next && first == progress.next) return;
  if (!first) record_if_excluded(transaction, row, timing, progress.next);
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
  if (progress.prev) after = std::max(after, *progress.prev);
  set_next(transaction, row, timing, !first || *first > after ? first : timeline.next_after(after));
}

void go_on_from_now(Transaction& transaction, TriggerRow& row) {
  if (!row.problem.empty()) return;
  const Timing timing = Timing::of(transaction, row);
  const Timeline timeline = timing.timeline(row);
  const Instant now = transaction.now() - row.start_delay;
  const auto stale = row.progress.next;
  if (stale >= now || timing.is_one_shot()) return set_next(transaction, row, timing, stale);
  if (timing.is_fixed_delay()) {
    if (stale || !has_run_under_way(transaction, row))
      set_next(transaction, row, timing, timeline.after_run(transaction.now()));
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
  if (!due || *due >= transaction.now() || row.progress.state == TriggerState::uninstalled) return;
  const auto timing = Timing::if_valid(transaction, row);
  if (!timing) return;  // An invalid trigger has no due times.
  Instant until = timing->is_one_shot() ? transaction.now() : due_until(transaction, row);
  if (rule == rule::paused) {
    if (timing->is_one_shot()) return;
    // A time that is waiting out its jitter still runs, if the pause ends first.
    until = std::min(until, transaction.now() - row.start_delay);
  }
  if (*due >= until) return;
  const Timeline timeline = timing->timeline(row);
  record_skip(transaction, row, *due, 1 + timeline.count_between(*due, until - 1ms, most_counted), rule,
              fmt::format("it was {} when the trigger was {}",
                          *due + row.start_delay < until ? "overdue" : "waiting out its jitter", rule));
  set_next(
      transaction, row, *timing,
      timing->is_fixed_delay() ? timeline.after_run(transaction.now()) : timeline.next_after(until - 1ms));
}

void announce_queued(Transaction& transaction, const TriggerRow& row) {
  if (row.progress.records == 0) return;
  for (const Id seq :
       transaction.db().integers("SELECT seq FROM detent_queued WHERE trigger_id = ?1", {row.id}))
    transaction.feed().announce(Topic::queued, seq);
}

void record_skip(Transaction& transaction, TriggerRow& row, Instant first, std::int64_t missed,
                 std::string_view rule, std::string message, Id node) {
  RunRow run = transaction.runs().create(row.task_id, &row, first, rule);
  run.status = RunStatus::skipped;
  run.missed = missed;
  run.message = std::move(message);
  run.node = node;
  if (transaction.tasks().get(row.task_id)->is_retiring)
    transaction.effects().retiring_tasks.push_back(row.task_id);
  transaction.runs().archive(std::move(run));
}

}  // namespace detent::store
