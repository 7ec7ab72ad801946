#include "backfill.hpp"

#include <fmt/format.h>

#include <set>

#include "scope.hpp"
#include "store/firing/admission.hpp"
#include "store/firing/timing.hpp"
#include "store/tables/chain.hpp"

namespace detent::store {
namespace {

constexpr std::size_t most_backfilled = 1'000'000;

/// The trigger's times in [from, to).
std::vector<Instant> times_between(const Timing& timing, const TriggerRow& row, Instant from, Instant to) {
  Timeline timeline = timing.timeline(row);
  // An endless interval is carried back, in phase, to before it was added.
  if (timing.schedule.kind() == Schedule::Kind::interval && !timing.schedule.is_finite() &&
      !row.definition.start) {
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

std::vector<Instant> missing_times(Transaction& transaction, const Target& target, Instant from, Instant to) {
  if (to <= from) throw InvalidInput("the span to backfill must end after it starts");
  const TriggerRow& row = resolve_trigger(transaction, target);
  const Timing timing = Timing::of(transaction, row);
  if (timing.is_fixed_delay() || timing.schedule.kind() == Schedule::Kind::after) {
    throw InvalidInput(fmt::format("trigger '{}' follows runs, so it has no past times", row.name));
  }
  // What is overdue is still the scheduler's to decide.
  const bool will_decide = row.progress.next && is_in_force(row, *transaction.tasks().get(row.task_id));
  std::vector<Instant> times = times_between(
      timing, row, from, std::min({to, transaction.now(), will_decide ? *row.progress.next : to}));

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
  require_runnable(*transaction.tasks().get(row.task_id));
  std::vector<RunId> runs;
  runs.reserve(times.size());
  for (const Instant time : times) {
    RunRow run = transaction.runs().create(row.task_id, &row, time, rule::backfill);
    run.by_hand = true;
    run.not_before = transaction.now();
    runs.push_back(run.seq);
    transaction.runs().queue(std::move(run));
  }
  return runs;
}

}  // namespace detent::store
