#include <fmt/format.h>
#include <detent/error.hpp>

#include <set>

#include "base/utf8.hpp"
#include "endings.hpp"
#include "history.hpp"
#include "operate.hpp"
#include "planning.hpp"
#include "scope.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

constexpr std::size_t most_backfilled = 1'000'000;

void require_runnable(const TaskRow& task) {
  if (!task.problem.empty()) throw Conflict(task.problem);
}

RunRow latest_attempt(Transaction& transaction, RunId run) {
  auto attempts = attempts_of(transaction, run);
  if (attempts.empty()) throw NotFound(fmt::format("there is no run {}", run));
  return std::move(attempts.back());
}

/// The trigger's times in [from, to).
std::vector<Instant> times_between(const Timing& timing, const TriggerRow& row, Instant from, Instant to) {
  Timeline timeline = timing.timeline(row);
  // An endless interval is carried back, in phase, to before it was added.
  if (timing.schedule.kind() == Schedule::Kind::interval && !timing.schedule.is_finite() && !row.start) {
    const Timeline bare{timing.schedule, timing.zone, row.anchor};
    const auto first = bare.first();
    if (const auto second = first ? bare.next_after(*first) : std::nullopt; second && from < *first) {
      const Duration period = *second - *first;
      timeline.anchor -= ((*first - from) / period + 1) * period;
    }
  }
  std::vector<Instant> times;
  for (auto time = timeline.next_after(from - Duration(1)); time && *time < to;
       time = timeline.next_after(*time)) {
    if (times.size() == most_backfilled) {
      throw InvalidInput(
          fmt::format("that is more than the limit of {} times; backfill a shorter span", most_backfilled));
    }
    times.push_back(*time);
  }
  return times;
}

}  // namespace

RunId fire(Transaction& transaction, const Target& target, const Params& params) {
  validate_params("parameter", params);
  const Scope scope = resolve(transaction, target);
  if (!scope.task) throw InvalidInput("name one trigger or task");
  require_runnable(*scope.task);
  RunRow run = transaction.new_record(scope.task->id, transaction.trigger(scope.trigger), transaction.now,
                                      rule::manual);
  run.params = encode_params(params);
  run.by_hand = true;
  run.not_before = transaction.now;
  transaction.queue(run);
  return run.seq;
}

int redo(Transaction& transaction, RunId run) {
  const RunRow latest = latest_attempt(transaction, run);
  if (latest.status <= RunStatus::running) {
    throw Conflict(fmt::format("run {} is still {}", run, to_string(latest.status)));
  }
  require_runnable(*transaction.task(latest.task_id));
  RunRow next = next_attempt(transaction, latest);
  next.by_hand = true;
  transaction.queue(next);
  return next.attempt;
}

std::optional<Id> cancel(Transaction& transaction, RunId run) {
  RunRow latest = latest_attempt(transaction, run);
  if (latest.status > RunStatus::running) {
    throw Conflict(fmt::format("run {} is over ({})", run, to_string(latest.status)));
  }
  if (latest.node != 0) {
    transaction.announce(ChangeKind::cancel, latest.seq);
    transaction.recall.records.push_back(latest.seq);
    return latest.seq;
  }
  const std::string reason = "cancelled by " + transaction.change("").who;
  end_elsewhere(transaction, queued_table, {as_cancelled(transaction, std::move(latest), reason)});
  return std::nullopt;
}

std::vector<Instant> missing_times(Transaction& transaction, const Target& target, Instant from, Instant to) {
  if (to <= from) throw InvalidInput("the span to backfill must end after it starts");
  const TriggerRow& row = resolve_trigger(transaction, target);
  const Timing timing = Timing::of(transaction, row);
  if (timing.is_fixed_delay() || timing.schedule.kind() == Schedule::Kind::after) {
    throw InvalidInput(fmt::format("trigger '{}' follows runs, so it has no past times", row.name));
  }
  // What is overdue is still the scheduler's to decide.
  const bool will_decide = row.progress.next && is_in_force(row, *transaction.task(row.task_id));
  std::vector<Instant> times = times_between(
      timing, row, from, std::min({to, transaction.now, will_decide ? *row.progress.next : to}));

  std::set<Instant> ran;
  std::optional<RunRow> oldest;
  visit_records(transaction, row.id, [&](const RunRow& run) {
    const bool never_started =
        run.status == RunStatus::skipped || (run.status == RunStatus::cancelled && !run.started);
    if (!never_started) ran.insert(run.scheduled);
    if (!oldest || run.seq < oldest->seq) oldest = run;
    return true;
  });
  std::erase_if(times, [&](Instant time) { return ran.contains(time); });
  // Pruned history may have held any time before the oldest record that is left.
  if (oldest && oldest->ordinal > 1 && !times.empty()) {
    const Instant known_from = std::max(oldest->scheduled, oldest->started.value_or(oldest->scheduled));
    if (times.front() < known_from) {
      throw Conflict(
          fmt::format("history before {} has been pruned, so what ran then is not known; start from there",
                      format_instant(known_from, timing.zone)));
    }
  }
  return times;
}

std::vector<RunId> backfill(Transaction& transaction, const Target& target, Instant from, Instant to) {
  const auto times = missing_times(transaction, target, from, to);
  TriggerRow& row = resolve_trigger(transaction, target);
  require_runnable(*transaction.task(row.task_id));
  std::vector<RunId> runs;
  runs.reserve(times.size());
  for (const Instant time : times) {
    RunRow run = transaction.new_record(row.task_id, &row, time, rule::backfill);
    run.by_hand = true;
    run.not_before = transaction.now;
    runs.push_back(run.seq);
    transaction.queue(std::move(run));
    if (runs.size() % chunk_rows == 0) transaction.db();
  }
  return runs;
}

}  // namespace detent::store
