#include "model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace detent::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration grace = 1min;

bool is_over(const Run& run) { return run.status > RunStatus::running; }
bool is_given_up(const Run& run) { return run.rule == "past" || run.rule == "excluded"; }

std::string value_of(const Params& params, std::string_view name) {
  const auto found = params.find(name);
  return found == params.end() ? "" : found->second;
}

}  // namespace

void Model::require(bool holds, const Run& run, std::string_view broken) {
  if (holds) return;
  throw std::runtime_error(fmt::format("run {}.{} of {}/{} for {} ({}, {}, '{}'): {}", run.id, run.attempt,
                                       run.task, run.trigger, show(run.scheduled_time), to_string(run.status),
                                       run.rule, run.message, broken));
}

bool Model::is_by_hand(const Run& run) const {
  return run.attempt == 1
             ? run.rule == "manual" || backfilled_.contains(run.id)
             : redone_.contains({run.id, run.attempt}) && !put_back_.contains({run.id, run.attempt});
}

bool Model::is_follower(const Run& run) const {
  return run.attempt == 1 && !is_by_hand(run) &&
         (run.rule == "after" || run.rule == "alert" || run.rule == "backfill");
}

bool Model::is_due_time(const Run& run) const {
  return run.attempt == 1 && !is_by_hand(run) && !is_follower(run);
}

void Model::read_records(const Control& store) {
  const std::int64_t newest = records_.empty() ? 0 : records_.rbegin()->first;
  std::set<std::int64_t> missing = open_;
  const std::size_t were_over = newly_over_.size();
  Starts started;
  for (Run& run : store.runs({.after = open_.empty() ? newest : *open_.begin() - 1, .limit = 100'000})) {
    const bool is_new = run.cursor > newest;
    if (!is_new && missing.erase(run.cursor) == 0) continue;
    const Run& kept = records_[run.cursor] = std::move(run);
    if (is_new) take_in(kept, started);
    if (!is_over(kept)) continue;
    if (kept.status == RunStatus::skipped && is_due_time(kept)) --triggers_.at(kept.trigger).fires;
    open_.erase(kept.cursor);
    newly_over_.push_back(kept.cursor);
  }
  for (const std::int64_t cursor : missing) require(false, records_.at(cursor), "its record has vanished");

  Starts owed;
  for (const std::int64_t cursor : std::span(newly_over_).subspan(were_over))
    owed.merge(followers_of(records_.at(cursor)));
  if (started != owed) {
    throw std::runtime_error(fmt::format("promises 1 and 2: the followers should be [{}], and are [{}]",
                                         fmt::join(owed, ", "), fmt::join(started, ", ")));
  }
}

void Model::take_in(const Run& run, Starts& followers) {
  require(attempts_.emplace(Attempt(run.id, run.attempt), &run).second, run, "it has two records");
  open_.insert(run.cursor);
  made_at_[run.cursor] = uptime_;
  is_due_time(run) ? account_for(run) : check_repeat(run);
  if (run.trigger.empty()) return;
  TriggerModel& trigger = triggers_.at(run.trigger);
  trigger.records.push_back(&run);
  // The model has yet to hear of the edit that gives a one-shot up.
  const Params& params = is_given_up(run) ? run.params : trigger.params;
  fixed_.try_emplace(run.id, Fixed{value_of(params, "edition"), trigger.start_delay});
  trigger.last_busy = std::max({trigger.last_busy, now_, run.scheduled_time});
  if (!is_follower(run)) return;
  followers.insert(fmt::format("{} {} {}", run.trigger, run.rule, show(run.scheduled_time)));
  ++trigger.fires;
}

Model::Starts Model::followers_of(const Run& run) const {
  const bool has_failed = is_failure(run.status);
  if ((!has_failed && run.status != RunStatus::succeeded) || attempts_.contains({run.id, run.attempt + 1}))
    return {};
  const bool is_alert = run.rule == "alert";
  const bool is_backfill = run.rule == "backfill";
  Starts starts;
  for (const auto& [name, trigger] : triggers_) {
    const Plan& plan = trigger.plan;
    const bool is_for_any = plan.followed == "*";
    if ((is_for_any ? !is_alert && trigger.task != run.task : plan.followed == run.task) &&
        plan.outcome != (has_failed ? "succeeded" : "failed") && !trigger.is_removed &&
        !(trigger.excludes(run.scheduled_time) && (trigger.excludes(now_) || (is_backfill && !is_for_any)))) {
      starts.insert(fmt::format("{} {} {}", name,
                                is_for_any || is_alert ? "alert"
                                : is_backfill          ? "backfill"
                                                       : "after",
                                show(run.scheduled_time)));
    }
  }
  return starts;
}

void Model::account_for(const Run& run) {
  TriggerModel& trigger = triggers_[run.trigger];
  ++trigger.fires;
  if (is_given_up(run)) {
    trigger.given_up = run;
    return;
  }
  const bool is_skip = run.rule == "operator";
  if (is_skip) trigger.skipped.insert(run.scheduled_time);
  require(run.rule != "paused" || !trigger.is_one_shot(), run, "promise 7: a pause dropped a one-shot");
  require(run.rule == "paused" || run.rule == "changed" || run.rule == "removed" || is_skip ||
              (!trigger.is_removed && !held_since(trigger)),
          run, "its trigger has no due times");
  require(!trigger.excludes(run.scheduled_time), run, "its calendar excludes that time");
  if (trigger.plan.kind == Plan::Kind::fixed_delay) {
    if (run.missed <= 1) trigger.on_record.insert(run.scheduled_time);
    return;
  }
  trigger.reach(run.scheduled_time);
  for (std::int64_t count = std::max<std::int64_t>(run.missed, 1); count > 0; --count) {
    require(trigger.next && (is_skip || trigger.next <= now_ + lead_), run,
            "promise 6: it covers a time that has not come");
    require(run.rule != "paused" || trigger.next <= held_since(trigger).value_or(now_), run,
            "it covers a time that passed in a pause");
    trigger.next = trigger.after(trigger.next.value_or(now_));
  }
  if (run.missed <= 1) trigger.on_record.insert(run.scheduled_time);
}

bool Model::is_owed_a_repeat(const Run& run) const {
  const Task& task = tasks_.at(run.task).task;
  if (!is_failure(run.status) || cancelled_.contains({run.id, run.attempt})) return false;
  const bool is_recovery = run.status == RunStatus::interrupted;
  int repeats = 0;
  for (int attempt = run.attempt; attempt > 1 && !redone_.contains({run.id, attempt}); --attempt) {
    if ((attempts_.at({run.id, attempt - 1})->status == RunStatus::interrupted) == is_recovery) ++repeats;
  }
  return is_recovery ? task.recover && repeats < 3 : repeats < task.retries;
}

void Model::check_repeat(const Run& run) const {
  if (run.attempt == 1 || redone_.contains({run.id, run.attempt})) return;
  const auto before = attempts_.find({run.id, run.attempt - 1});
  require(before == attempts_.end() || before->second->key.empty() || before->second->key == run.key, run,
          "its key has changed");
  require(before != attempts_.end() && is_owed_a_repeat(*before->second), run,
          "promise 2: no retry, recovery or redo calls for it");
}

void Model::check_start(const Run& run, const Ledger::Entry& entry) {
  const Attempt attempt(run.id, run.attempt);
  require(starts_.emplace(attempt, &entry).second, run, "promise 2: it started twice");
  require(run.scheduled_time == entry.scheduled, run, "promise 2: it started as another time");
  require(keys_.emplace(run.key, run.id).first->second == run.id, run, "promise 2: another run has its key");
  if (const Run& first = *attempts_.at({run.id, 1});
      (is_due_time(first) || backfilled_.contains(run.id)) && !repeated_.contains(run.id)) {
    TriggerModel& trigger = triggers_.at(run.trigger);
    require(trigger.started.emplace(run.scheduled_time, run.id).first->second == run.id, run,
            "promise 2: its time had run before");
    require(run.attempt > 1 || !trigger.skipped.contains(run.scheduled_time), run,
            "its time had been skipped");
  }
  const Task& task = tasks_.at(run.task).task;
  require(task.concurrency == Task::unlimited || entry.running_beside < task.concurrency, run,
          "it started past its task's limit");
  const Fixed& fixed = fixed_[run.id];
  require(entry.edition.data() == fixed.edition && value_of(run.params, "edition") == fixed.edition, run,
          "promise 8: its parameters are not those that it was made with");
  require(lead_ > Duration() || entry.build.data() == value_of(task.params, "build"), run,
          "promise 8: it ran an outdated task");
  const Instant ready = entry.scheduled + fixed.start_delay;
  // A claim that is made ahead may start after its calendar has closed.
  require(lead_ > Duration() || !is_due_time(run) || entry.started <= ready + grace ||
              !triggers_.at(run.trigger).excludes(entry.started),
          run, "it caught up while its calendar was closed");
  if (run.cursor <= stepped_back_after_ || is_by_hand(run)) return;
  require(!is_due_time(run) || entry.started >= ready, run, "promise 6: it started early");
  if (run.attempt == 1) return;
  if (redone_.contains(attempt))
    return require(entry.started >= entry.scheduled, run, "promise 6: it started early");
  const Run& before = *attempts_.at({run.id, run.attempt - 1});
  require(before.status == RunStatus::interrupted || before.cursor <= stepped_back_after_ ||
              entry.started - task.backoff.first >= before.finished_time,
          run, "promise 6: it started before its backoff was over");
}

void Model::check_outcome(const Run& run) const {
  using End = Ledger::End;
  const Attempt attempt(run.id, run.attempt);
  const auto start = starts_.find(attempt);
  const auto end = start == starts_.end() ? std::nullopt : std::optional(start->second->end.load());
  const Task& task = tasks_.at(run.task).task;
  const bool was_stopped = end == End::stopped;
  const bool is_orphan =
      !run.trigger.empty() && triggers_.at(run.trigger).is_removed && !triggers_.at(run.trigger).is_dropped;
  const bool yields = run.rule != "alert" && run.rule != "backfill";
  switch (run.status) {
    case RunStatus::succeeded:
    case RunStatus::failed:
      require(end == (run.status == RunStatus::failed ? End::failed : End::succeeded), run,
              "promise 3: that is not what its job did");
      break;
    case RunStatus::interrupted:
      require(end == End::killed || was_stopped || in_doubt_.contains(attempt), run,
              "promise 3: it was not under way");
      break;
    case RunStatus::skipped:
      require(!end, run, "promise 1: it ran");
      require(yields, run, "an alert or a backfill was dropped");
      require(run.rule == "overlap" || run.rule == "after"
                  ? task.overlap == Overlap::skip
                  : run.node.empty() || run.finished_time > run.scheduled_time + 50s,
              run, "promise 1: no rule calls for skipping it");
      break;
    case RunStatus::cancelled:
      require(end != End::killed && end != End::none, run, "promise 3: it was cut off");
      require((!end && (is_due_time(run) || is_orphan)) || cancelled_.contains(attempt) ||
                  (task.overlap == Overlap::replace && yields),
              run, "promise 7: nobody cancelled it");
      break;
    default:
      require(end && end != End::killed && end != End::none && task.timeout, run, "it did not time out");
  }
  require(!is_owed_a_repeat(run) || attempts_.contains({run.id, run.attempt + 1}) || is_orphan, run,
          "promise 3: it is owed another attempt");
}

TriggerState Model::expected_state(const TriggerModel& trigger) const {
  if (trigger.is_removed) return TriggerState::removed;
  if (trigger.paused_at) return TriggerState::paused;
  if (trigger.has_ended()) return TriggerState::complete;
  return tasks_.at(trigger.task).paused_at ? TriggerState::paused : TriggerState::active;
}

void Model::check_trigger(TriggerModel& trigger) {
  const auto& shown = trigger.shown;
  if (shown && trigger.rewound_to && trigger.plan.kind == Plan::Kind::interval) trigger.phase = shown->anchor;
  // An `in` that was planned while the clock was ahead counts from when it came back.
  if (shown && trigger.plan.is_in() && trigger.next && shown->anchor < trigger.phase) {
    trigger.phase = shown->anchor;
    trigger.plan.at = shown->anchor + trigger.plan.period;
    trigger.next = trigger.after(shown->anchor);
  }
  const TriggerState state = shown ? shown->state : TriggerState::removed;
  if (shown && trigger.plan.kind != Plan::Kind::fixed_delay &&
      (state == TriggerState::active || state == TriggerState::complete)) {
    const auto& start = shown->next_fire_time;
    trigger.reach(start ? std::optional(*start - trigger.start_delay) : std::nullopt);
  }
  if (state != expected_state(trigger)) {
    throw std::runtime_error(fmt::format("promise 5: {} should be {}, and is {}", trigger.name,
                                         to_string(expected_state(trigger)), to_string(state)));
  }
  if (shown && shown->fire_count != trigger.fires) {
    throw std::runtime_error(fmt::format("promise 5: {} has fired {} times, and counts {}", trigger.name,
                                         trigger.fires, shown->fire_count));
  }
}

void Model::note_sightings() {
  std::map<std::string, int> claims;
  for (const std::int64_t cursor : open_) {
    const Run& run = records_.at(cursor);
    if (run.queued_until) continue;
    const int limit = tasks_.at(run.task).task.concurrency;
    if (++claims[run.task] > limit && limit != Task::unlimited) ++sightings_["a claim past the limit"];
    if (run.status == RunStatus::queued && is_due_time(run) && run.scheduled_time > now_ &&
        run.cursor > stepped_back_after_)
      ++sightings_["an early claim"];
  }
}

void Model::check(const Control& store) {
  note_sightings();
  for (const Ledger::Entry& entry : ledger_.entries().subspan(starts_.size())) {
    const auto found = attempts_.find({entry.run, entry.attempt});
    require(found != attempts_.end(), {.id = entry.run}, "promise 2: it started with no record");
    check_start(*found->second, entry);
  }
  for (const std::int64_t cursor : std::exchange(newly_over_, {})) check_outcome(records_.at(cursor));
  for (auto& [name, trigger] : triggers_) trigger.shown.reset();
  for (TriggerInfo& info : store.triggers()) triggers_.at(info.trigger.name).shown = std::move(info);
  for (auto& [name, trigger] : triggers_) check_trigger(trigger);
}

void Model::check_nothing_sticks(bool is_every_pool_full) const {
  std::map<std::string, int> running;
  std::set<std::string> with_open_runs;
  for (const auto& [attempt, entry] : starts_) {
    if (entry->end != Ledger::End::none) continue;
    const Run& run = *attempts_.at(attempt);
    require(run.status == RunStatus::running, run, "its job is under way");
    require(!cancelled_.contains(attempt), run, "it was cancelled, and goes on");
    ++running[run.task];
  }
  const auto may_wait = [&](const std::string& name) {
    const int limit = tasks_.at(name).task.concurrency;
    return is_every_pool_full || (limit != Task::unlimited && running[name] >= limit);
  };
  const auto is_closed = [&](const std::string& name) {
    if (name.empty()) return false;
    const TriggerModel& trigger = triggers_.at(name);
    // What was waiting for the calendar when the clock went back a little goes on waiting.
    return trigger.excludes(now_) || trigger.excludes(now_ - delay_) ||
           (trigger.excludes(stepped_back_from_) && now_ < stepped_back_from_ + 1min);
  };
  for (const std::int64_t cursor : open_) {
    const Run& run = records_.at(cursor);
    with_open_runs.insert(run.trigger);
    if (const auto start = starts_.find({run.id, run.attempt}); start != starts_.end()) {
      require(start->second->end == Ledger::End::none, run, "promise 3: its job is gone");
      continue;
    }
    const bool is_held = tasks_.at(run.task).paused_at || is_closed(run.trigger) ||
                         (!run.trigger.empty() && triggers_.at(run.trigger).paused_at);
    const bool is_soon =
        run.queued_until > now_ - delay_ && run.queued_until <= now_ + TriggerModel::waited_for + 1min;
    // A time that was claimed just before the clock went back runs when it really comes.
    const bool is_put_back = put_back_.contains({run.id, run.attempt}) && run.scheduled_time > now_ - delay_;
    const bool is_to_come = is_due_time(run) && run.scheduled_time + fixed_.at(run.id).start_delay > now_ &&
                            triggers_.at(run.trigger).plan.kind != Plan::Kind::fixed_delay;
    require((is_held && !is_by_hand(run)) || is_soon || is_put_back || is_to_come || may_wait(run.task), run,
            "promise 4: it is stuck");
  }
  for (const auto& [name, trigger] : triggers_) {
    if (expected_state(trigger) != TriggerState::active || !trigger.shown || !trigger.next) continue;
    const auto next = trigger.shown->next_fire_time;
    const Instant from = trigger.skipped.empty() ? now_ : std::max(now_, *trigger.skipped.rbegin());
    const bool is_far = trigger.plan.kind == Plan::Kind::fixed_delay &&
                        next > from + trigger.plan.period + trigger.start_delay + TriggerModel::waited_for;
    if (is_far || (next ? next <= now_ - delay_ && !may_wait(trigger.task) && !is_closed(name)
                        : !with_open_runs.contains(name)))
      throw std::runtime_error(fmt::format("promise 4: {} is stuck at {}", name, show(next)));
  }
}

std::optional<TriggerState> Model::state(const std::string& name) const {
  const auto found = triggers_.find(name);
  if (found == triggers_.end() || !found->second.shown) return std::nullopt;
  return found->second.shown->state;
}

}  // namespace detent::test
