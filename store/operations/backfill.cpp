#include "backfill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manual_runs.hpp"
#include "scope.hpp"
#include "store/firing/admission.hpp"
#include "store/firing/clock_step.hpp"
#include "store/firing/next_time.hpp"
#include "store/tables/chain.hpp"

namespace detent::store {
namespace {

constexpr std::size_t most_backfilled = 1'000'000;

/// An endless interval is carried back, in phase, to before it was added.
Timeline timeline_from(const Timing& timing, const TriggerRow& row, Instant from) {
  Timeline timeline = timing.timeline(row);
  if (timing.schedule.kind() == Schedule::Kind::interval && !timing.schedule.is_finite() &&
      !row.definition.start) {
    const Timeline bare{timing.schedule, timing.zone, row.anchor};
    const auto first = bare.first();
    if (const auto second = first ? bare.next_after(*first) : std::nullopt; second && from < *first) {
      const Duration period = *second - *first;
      timeline.anchor -= ((*first - from) / period + 1) * period;
    }
  }
  return timeline;
}

/// The times in [from, to).
std::vector<Instant> times_between(const Timeline& timeline, Instant from, Instant to) {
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

/// A time that a backfill runs.
struct Missing {
  Instant time;
  RunId failed_run = 0;  ///< If it ran, and failed.
};

/// The records of the task's removed recurring triggers with the same parameters. This one may be any of them
/// under a new name.
std::vector<std::vector<RunRow>> records_of_forerunners(Transaction& transaction, const TriggerRow& row) {
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE task_id = ?1 AND presence <> 'present' AND id <> ?2 AND "
      "follows IS NULL AND coalesce(params, '') = coalesce(?3, '') ORDER BY id",
      {row.task_id, row.id, row.params});
  transaction.triggers().preload(ids);
  std::vector<std::vector<RunRow>> records;
  for (const Id id : ids) {
    if (!is_one_shot(transaction, *transaction.triggers().get(id)))
      records.push_back(records_of(transaction, id));
  }
  return records;
}

/// What history says of a trigger's times.
class Evidence {
 public:
  Evidence(Transaction& transaction, const TriggerRow& row, const Timeline& timeline)
      : transaction_(transaction), row_(row), zone_(timeline.zone) {
    const std::vector<RunRow> records = records_of(transaction, row.id);
    whole_since_ = whole_since(records);
    std::unordered_map<RunId, const RunRow*> decisive;  // A run's success, or else its latest attempt.
    for (const RunRow& run : records) {
      if (run.rule == rule::by_operator) skipped_.insert(run.scheduled);
      if (run.rule == rule::manual || !run.has_run()) continue;
      const RunRow*& known = decisive[run.run_id()];
      if (known == nullptr || known->status != RunStatus::succeeded) known = &run;
    }
    for (const auto& [id, run] : decisive) {
      const auto [entry, is_first] = ran_.try_emplace(run->scheduled, is_failure(run->status) ? id : 0);
      if (!is_first)
        entry->second = entry->second != 0 && is_failure(run->status) ? std::max(entry->second, id) : 0;
    }
    const auto note_if_moved = [&](Instant time) {
      if (timeline.next_after(time - Duration(1)) != time) moved_.insert(time);
    };
    for (const auto& [time, failed_run] : ran_) note_if_moved(time);
    std::ranges::for_each(skipped_, note_if_moved);

    for (const auto& former : records_of_forerunners(transaction, row)) {
      whole_since_ = std::max(whole_since_, whole_since(former));
      for (const RunRow& run : former) {
        if (run.rule != rule::manual && run.has_run() && !ran_.contains(run.scheduled))
          moved_.insert(run.scheduled);
      }
    }
  }

  /// Nothing if the time did not run, zero if it did, or the run if that failed for good.
  std::optional<RunId> outcome_of(Instant time) const {
    const auto found = ran_.find(time);
    return found == ran_.end() ? std::nullopt : std::optional(found->second);
  }

  bool was_skipped_by_operator(Instant time) const { return skipped_.contains(time); }

  /// Why a time that is not on record may have run all the same, or nothing. It lies between `before` and
  /// `after`.
  std::string doubt_about(Instant time, Instant before, Instant after) const {
    if (time < whole_since_) {
      return fmt::format("history before {} has been pruned, so what ran then is not known; start from there",
                         format_instant(whole_since_.value_or(time), zone_));
    }
    if (whole_since_ && is_spent(transaction_, row_, time)) {
      return fmt::format("{} has run or been skipped, and its record has been pruned; choose another period",
                         format_instant(time, zone_));
    }
    const auto near = moved_.upper_bound(before);
    if (near == moved_.end() || *near >= after) return {};
    if (moved_.contains(time)) {
      return fmt::format(
          "a trigger that has since been renamed or removed ran the task for {}; choose another period",
          format_instant(time, zone_));
    }
    return fmt::format(
        "the schedule has changed since it ran for {}, which may have stood for {}; choose another period",
        format_instant(*near, zone_), format_instant(time, zone_));
  }

 private:
  Transaction& transaction_;
  const TriggerRow& row_;
  Zone zone_;
  std::optional<Instant> whole_since_;
  std::map<Instant, RunId> ran_;
  std::set<Instant> skipped_;
  /// Times that ran or were skipped, and that the schedule no longer has; and those that a forerunner ran.
  std::set<Instant> moved_;
};

std::vector<Missing> find_missing(Transaction& transaction, const TriggerRow& row, Instant from, Instant to,
                                  const BackfillOptions& options) {
  if (to <= from) throw InvalidInput("the span to backfill must end after it starts");
  const Timing timing = Timing::of(transaction, row);
  if (timing.is_fixed_delay() || timing.schedule.kind() == Schedule::Kind::after) {
    throw InvalidInput(fmt::format("trigger '{}' follows runs, so it has no past times", row.name));
  }
  // What is overdue is still the scheduler's to decide, and a one-shot's time waits for it through a pause.
  const bool will_decide =
      row.progress.next && (timing.is_one_shot() || is_in_force(row, *transaction.tasks().get(row.task_id)));
  const Timeline timeline = timeline_from(timing, row, from);
  const auto times =
      times_between(timeline, from, std::min({to, transaction.now(), will_decide ? *row.progress.next : to}));
  const Evidence evidence(transaction, row, timeline);

  std::vector<Missing> missing;
  for (std::size_t index = 0; index < times.size(); ++index) {
    const Instant time = times[index];
    if (const auto outcome = evidence.outcome_of(time)) {
      if (options.failed && *outcome != 0) missing.push_back({time, *outcome});
      continue;
    }
    if (!options.again && evidence.was_skipped_by_operator(time)) continue;
    // A run may have stood for the time before it or the one after it.
    const Instant after =
        index + 1 < times.size() ? times[index + 1] : timeline.next_after(time).value_or(Instant::max());
    const Instant before = index > 0                 ? times[index - 1]
                           : after == Instant::max() ? Instant::min()
                                                     : time - (after - time);
    const std::string doubt = evidence.doubt_about(time, before, after);
    if (!doubt.empty() && !options.again) throw Conflict(doubt + ", or run those times again (--again)");
    missing.push_back({time});
  }
  return missing;
}

}  // namespace

std::vector<Instant> missing_times(Transaction& transaction, const Target& target, Instant from, Instant to,
                                   const BackfillOptions& options) {
  std::vector<Instant> times;
  for (const Missing& one :
       find_missing(transaction, resolve_trigger(transaction, target), from, to, options))
    times.push_back(one.time);
  return times;
}

std::vector<RunId> backfill(Transaction& transaction, const Target& target, Instant from, Instant to,
                            const BackfillOptions& options) {
  TriggerRow& row = resolve_trigger(transaction, target);
  const auto missing = find_missing(transaction, row, from, to, options);
  require_runnable(*transaction.tasks().get(row.task_id));
  std::vector<RunId> runs;
  runs.reserve(missing.size());
  // The scheduler may yet come to these: after a pause, by its jitter, or when the clock goes back a little.
  const Instant reachable =
      std::min(row.progress.next.value_or(Instant::max()), transaction.now() - small_step_back);
  for (const Missing& one : missing) {
    if (one.failed_run != 0) {
      redo(transaction, runs.emplace_back(one.failed_run), IfSucceeded::refuse);
      continue;
    }
    if (one.time >= reachable) spend(transaction, row, one.time);
    RunRow run = transaction.runs().create(row.task_id, &row, one.time, rule::backfill);
    if (options.again) transaction.runs().give_own_key(run);
    run.by_hand = true;
    run.not_before = transaction.now();
    runs.push_back(run.seq);
    transaction.runs().queue(std::move(run));
  }
  transaction.triggers().save(row);
  return runs;
}

}  // namespace detent::store
