#include <fmt/format.h>

#include <algorithm>

#include "model.hpp"

namespace detent::test {

using namespace std::chrono_literals;

bool Model::is_dropped(const Run& run) const {
  return run.status == RunStatus::skipped ||
         (run.status == RunStatus::cancelled && !starts_.contains({run.id, run.attempt}));
}

const Run& Model::last_attempt(RunId run) const {
  return *std::prev(attempts_.lower_bound({run + 1, 0}))->second;
}

std::map<Instant, std::set<RunId>> Model::times_run(const TriggerModel& trigger) const {
  std::map<Instant, std::set<RunId>> times;
  for (const Run* run : trigger.records) {
    if (run->rule != "manual" && !is_dropped(*run)) times[run->scheduled_time].insert(run->id);
  }
  return times;
}

void Model::backfill(Control& store, const std::string& name, Instant from, bool with_failed) {
  TriggerModel& trigger = triggers_.at(name);
  const auto ran = times_run(trigger);
  const auto has_moved = [&](const auto& one) { return !trigger.has_time(one.first); };
  const auto fail = [&](Instant time, std::string_view what) {
    throw std::runtime_error(fmt::format("the backfill of {} at {}: {}", name, show(time), what));
  };
  std::vector<RunId> runs;
  try {
    runs = store.backfill(Target::trigger(name), from, now_, {.failed = with_failed});
  } catch (const Conflict& refusal) {
    const auto is_forerunner = [&](const auto& other) {
      return other.second.is_removed && other.second.task == trigger.task;
    };
    if (!trigger.has_been_pruned && trigger.skipped.empty() && std::ranges::none_of(ran, has_moved) &&
        std::ranges::none_of(triggers_, is_forerunner))
      fail(from, refusal.what());
    ++sightings_["a backfill was refused"];
    return;
  }

  std::set<Instant> covered;
  for (const RunId id : runs) {
    if (!attempts_.contains({id, 1})) {
      backfilled_.insert(id);
      continue;
    }
    const Run& last = last_attempt(id);
    const auto has_failed = [&](RunId one) {
      const Run* attempt = &last_attempt(one);
      while (is_dropped(*attempt)) attempt = attempts_.at({one, attempt->attempt - 1});
      return is_failure(attempt->status);
    };
    require(with_failed && std::ranges::all_of(ran.at(last.scheduled_time), has_failed), last,
            "promise 2: a backfill repeats it");
    redo(id, last.attempt + 1, IfSucceeded::refuse);
    ++sightings_["a backfill redid a failure"];
  }
  read_records(store);
  for (const RunId id : runs) {
    const Run& run = last_attempt(id);
    if (run.attempt > 1) continue;
    const Instant time = run.scheduled_time;
    require(time >= from && time < now_ && trigger.has_time(time), run, "it is not a time of the period");
    // A run that the schedule no longer has may have stood for the time on either side of it.
    require(ran.upper_bound(time - trigger.plan.period) == ran.lower_bound(time + trigger.plan.period), run,
            "promise 2: a backfill repeats a time that has run");
    covered.insert(time);
    trigger.on_record.insert(time);
  }

  // What is overdue is still the scheduler's.
  const bool is_live = expected_state(trigger) == TriggerState::active;
  const Instant to = is_live ? std::min(now_, trigger.next.value_or(now_)) : now_;
  const Duration period = trigger.plan.period;
  for (Instant time = from + ((trigger.phase - from) % period + period) % period; time < to; time += period) {
    if (trigger.has_time(time) && !covered.contains(time) && !ran.contains(time) &&
        !trigger.skipped.contains(time))
      fail(time, "it was left out");
  }
}

void Model::check_pruning(const Control& store, const std::set<std::string>& triggers) {
  std::set<std::int64_t> kept;
  for (const Run& run : store.runs({.limit = 100'000})) kept.insert(run.cursor);
  // Half the age, since a node's slow commits put its steady clock ahead.
  const auto is_young = [&](const Run& run) {
    return open_.contains(run.cursor) || uptime_ - made_at_.at(run.cursor) < retention.age / 2;
  };
  for (const auto& [cursor, run] : records_) {
    if (kept.contains(cursor)) {
      require(kept.contains(last_attempt(run.id).cursor), run, "it is kept, and its last attempt is not");
      continue;
    }
    require(!is_young(run) || !(is_failure(run.status) || run.trigger.empty() || open_.contains(cursor)), run,
            "it was pruned before its age");
  }
  for (auto& [name, trigger] : triggers_) {
    const auto& records = trigger.records;
    for (std::size_t index = 0; index < records.size(); ++index) {
      const Run& run = *records[index];
      if (kept.contains(run.cursor)) continue;
      trigger.has_been_pruned = true;
      ++sightings_["a record was pruned"];
      require(!is_young(run) ||
                  std::ssize(records) - static_cast<std::int64_t>(index) > retention.runs_per_trigger,
              run, "it was pruned within its trigger's count");
    }
    if (triggers.contains(name) || trigger.name.empty()) continue;
    if (!trigger.is_removed && !trigger.has_ended())
      throw std::runtime_error(fmt::format("promise 5: {} has expired, with times to come", name));
    ++sightings_["a trigger expired"];
    // Its name is free for another trigger. Only the `at` that it ran must not run again.
    std::erase_if(trigger.started, [&at = trigger.plan.at](const auto& one) { return one.first != at; });
    trigger = {.started = std::move(trigger.started)};
  }
}

}  // namespace detent::test
