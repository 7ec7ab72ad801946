#include "planning.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>

#include <unordered_set>

#include "base/utf8.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

using namespace std::chrono_literals;

/// An `at` no further back than this fires once. An older one is recorded as skipped.
constexpr Duration just_past = 2min;
constexpr std::int64_t most_counted = 100'000;

Schedule cached_schedule(Session& session, const std::string& text) {
  if (const auto found = session.schedules.find(text); found != session.schedules.end()) return found->second;
  Schedule schedule = Schedule::parse(text);
  if (schedule.kind() == Schedule::Kind::at) return schedule;  // Seldom seen twice.
  if (session.schedules.size() >= 10'000) session.schedules.clear();
  return session.schedules.emplace(text, std::move(schedule)).first->second;
}

std::optional<Calendar> cached_calendar(Transaction& transaction, const std::string& service,
                                        const std::string& names) {
  if (names.empty()) return std::nullopt;
  auto& calendars = transaction.session().calendars;
  const std::string key = path_of(service, names);
  if (const auto found = calendars.find(key); found != calendars.end()) return found->second;
  return calendars.emplace(key, Calendar::named(names, calendar_lookup(transaction, service))).first->second;
}

bool has_run_under_way(Transaction& transaction, const TriggerRow& row) {
  return transaction.db()
      .integer(
          "SELECT seq FROM detent_live WHERE trigger_id = ?1 UNION ALL "
          "SELECT seq FROM detent_queued WHERE trigger_id = ?1",
          {row.id})
      .has_value();
}

std::optional<Id> what_it_follows(Transaction& transaction, const TriggerRow& row, const Schedule& schedule) {
  if (schedule.counts_from_startup()) return follows_startup;
  if (schedule.kind() != Schedule::Kind::after) return std::nullopt;
  const After& after = schedule.after();
  if (after.task == "*") return follows_any_task;
  return transaction.reserve_task(after.service.empty() ? row.details->service : after.service, after.task)
      ->id;
}

}  // namespace

Timing Timing::of(Transaction& transaction, const TriggerRow& row) {
  return of(transaction, row, cached_schedule(transaction.session(), row.schedule));
}

Timing Timing::of(Transaction& transaction, const TriggerRow& row, Schedule schedule) {
  const std::string& service = transaction.task(row.task_id)->task.service;
  return {std::move(schedule), Zone::named(row.zone), cached_calendar(transaction, service, row.calendar),
          row.jitter.empty() ? Duration{} : jitter_offset(service, row.name, parse_duration(row.jitter)),
          row.misfire.empty() ? MisfirePolicy::smart : parse_misfire_policy(row.misfire)};
}

std::optional<Timing> Timing::if_valid(Transaction& transaction, const TriggerRow& row) {
  try {
    return of(transaction, row);
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
}

Calendar::Lookup calendar_lookup(Transaction& transaction, const std::string& service) {
  return [&transaction, service](std::string_view name) {
    std::optional<std::string> rules;
    transaction.db_unflushed().query("SELECT rules FROM detent_calendars WHERE service = ?1 AND name = ?2",
                                     {service, name}, [&](Values row) { rules = row[0].text(); });
    return rules;
  };
}

bool is_in_force(const TriggerRow& row, const TaskRow& task) {
  return row.progress.state == TriggerState::active && row.presence == Presence::present &&
         row.problem.empty() && task.problem.empty() && !task.paused_at;
}

bool is_spent(Transaction& transaction, const TriggerRow& row, Instant time) {
  return time <= row.spent_until &&
         transaction.db_unflushed().integer(
             "SELECT due_at FROM detent_spent WHERE trigger_id = ?1 AND due_at = ?2", {row.id, time});
}

void set_next(Transaction& transaction, TriggerRow& row, const Timing& timing, std::optional<Instant> next) {
  while (next && is_spent(transaction, row, *next)) {
    const Timeline timeline = timing.timeline(row);
    // A fixed delay has no times of its own to keep to, so the very next instant will do.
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

void reshape(Transaction& transaction, TriggerRow& row, const Timing& timing) {
  const Progress& progress = row.progress;
  const Timeline timeline = timing.timeline(row);
  const auto first = timeline.first();
  if (timing.is_fixed_delay()) {
    if (!progress.next && progress.state != TriggerState::complete) return;  // Its run is under way.
    if (progress.prev < row.anchor && first >= transaction.now)
      return set_next(transaction, row, timing, first);
    // The old calendar may have put it off, or ended it, so the pause counts from now at the latest.
    const Instant ended =
        progress.next ? *progress.next - timing.schedule.pause_between_runs() : transaction.now;
    const Instant from = std::min(ended, transaction.now);
    return set_next(transaction, row, timing,
                    timeline.after_run(std::max(from, progress.prev.value_or(from))));
  }
  Instant after = std::min(transaction.now, progress.next.value_or(transaction.now)) - 1ms;
  // Under a new jitter, the time that last fired would otherwise come again.
  if (progress.prev) after = std::max(after, *progress.prev + timing.jitter);
  set_next(transaction, row, timing, !first || *first > after ? first : timeline.next_after(after));
}

void go_on_from_now(Transaction& transaction, TriggerRow& row) {
  if (!row.problem.empty()) return;
  const Timing timing = Timing::of(transaction, row);
  const Timeline timeline = timing.timeline(row);
  const Instant now = transaction.now;
  const auto stale = row.progress.next;
  if (stale >= now) return set_next(transaction, row, timing, stale);
  if (timing.is_fixed_delay()) {
    if (stale || !has_run_under_way(transaction, row))
      set_next(transaction, row, timing, timeline.after_run(now));
    return;
  }
  const auto next = stale ? timeline.next_after(now - 1ms) : std::nullopt;
  // A pause is no due time, but a trigger that ends in one should not end without a word.
  if (stale && !next) {
    record_skip(transaction, row, *stale, 1 + timeline.count_between(*stale, now, most_counted), rule::paused,
                "its last time passed while it was paused");
  }
  set_next(transaction, row, timing, next);
}

void skip_overdue(Transaction& transaction, TriggerRow& row, std::string_view rule) {
  const auto due = row.progress.next;
  // A pause may be dated ahead of a clock that has since gone back.
  const Instant until =
      std::min(transaction.task(row.task_id)->paused_at.value_or(transaction.now), transaction.now);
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
  RunRow run = transaction.new_record(row.task_id, &row, first, rule);
  run.status = RunStatus::skipped;
  run.missed = missed;
  run.message = std::move(message);
  run.node = node;
  transaction.archive(transaction.attempt(std::move(run)));
}

Timing compile_trigger(Transaction& transaction, TriggerRow& row, const Schedule& schedule) {
  row.problem.clear();
  if (row.zone.empty()) row.zone = Zone::local().name();
  Timing timing = Timing::of(transaction, row, schedule);
  row.details->follows = what_it_follows(transaction, row, timing.schedule);
  return timing;
}

std::optional<Timing> check_trigger(Transaction& transaction, TriggerRow& row) {
  row.details->follows.reset();
  try {
    validate_name("trigger", row.name);
    Params params;
    decode_params("params", row.params, params);
    validate_params("parameter", params);
    return compile_trigger(transaction, row, cached_schedule(transaction.session(), row.schedule));
  } catch (const InvalidInput& error) {
    row.problem = as_text(error.what());
    return std::nullopt;
  }
}

void recheck(Transaction& transaction, TriggerRow& row) {
  const bool was_invalid = !row.problem.empty();
  const auto timing = check_trigger(transaction, row);
  if (!timing || !was_invalid) return;
  if (!row.progress.next) plan_afresh(transaction, row, *timing, transaction.now);
  save_unless_cyclic(transaction, row);
}

void save_unless_cyclic(Transaction& transaction, TriggerRow& row) {
  transaction.save(row);
  if (row.details->follows <= 0) return;
  // A cycle through it needs something that follows its task. The search reads every follower.
  if (!transaction.db().integer("SELECT id FROM detent_triggers WHERE follows = ?1 LIMIT 1", {row.task_id}))
    return;
  if (const auto cycle = find_stored_cycle(transaction, {row.task_id})) {
    row.problem = *cycle;
    row.details->follows.reset();
    transaction.save(row);
  }
}

std::optional<std::string> find_stored_cycle(Transaction& transaction, std::vector<Id> tasks) {
  std::vector<Trigger> followers;
  std::unordered_set<Id> reached(tasks.begin(), tasks.end());
  while (!tasks.empty()) {
    transaction.db().for_ids(
        "SELECT d.service, k.name, d.schedule, k.id FROM detent_triggers d JOIN detent_tasks k ON k.id = "
        "d.task_id "
        "WHERE d.presence = 'present' AND follows",
        distinct(std::exchange(tasks, {})), [&](Values row) {
          Trigger& trigger = followers.emplace_back();
          const Id task =
              read_cells(row, std::tie(trigger.service, trigger.task, trigger.schedule))[0].integer();
          if (reached.insert(task).second) tasks.push_back(task);
        });
  }
  const auto cycle = find_cycle(followers);
  return cycle ? std::optional("tasks would start each other without end: " + cycle->path) : std::nullopt;
}

}  // namespace detent::store
