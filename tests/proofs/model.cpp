#include "model.hpp"

#include <fmt/format.h>
#include <detent/zone.hpp>

#include <algorithm>
#include <utility>

namespace detent::test {
namespace {

using namespace std::chrono_literals;

/// A clock that has gone back by no more than this may be waited for.
constexpr Duration waited_for = 2min;
constexpr Duration grace = 1min;

std::string show(std::optional<Instant> time) { return time ? format_instant(*time, Zone::utc()) : "never"; }

void require(bool holds, const Run& run, std::string_view broken) {
  if (holds) return;
  throw std::runtime_error(fmt::format("run {}.{} of {}/{} for {} ({}, {}, '{}'): {}", run.id, run.attempt,
                                       run.task, run.trigger, show(run.scheduled_time), to_string(run.status),
                                       run.rule, run.message, broken));
}

bool is_follower(const Run& run) { return run.attempt == 1 && (run.rule == "after" || run.rule == "alert"); }
bool is_due_time(const Run& run) { return run.attempt == 1 && run.rule != "manual" && !is_follower(run); }
bool is_over(const Run& run) { return run.status > RunStatus::running; }

}  // namespace

std::string Plan::text() const {
  if (kind == Kind::interval) return "every " + format_duration(period);
  if (kind == Kind::one_shot) return "at " + show(at);
  if (kind == Kind::fixed_delay) return format_duration(period) + " after each run";
  if (kind == Kind::follower) return fmt::format("after {} {}", followed, outcome);
  return period < 1min ? fmt::format("*/{} * * * * ?", period / 1s)
                       : fmt::format("*/{} * * * *", period / 1min);
}

std::string Closure::text() const { return fmt::format("cron {}-59/3 * * * *", minute); }

std::optional<Instant> Model::TriggerModel::after(Instant time) const {
  if (plan.kind == Plan::Kind::follower) return std::nullopt;
  if (plan.kind == Plan::Kind::one_shot)
    return time < plan.at && !excludes(plan.at) ? std::optional(plan.at) : std::nullopt;
  const Instant then = time < phase ? phase : phase + ((time - phase) / plan.period + 1) * plan.period;
  return excludes(then) ? after(then) : then;
}

/// The store goes on at `time`. All that it may pass over are times that it has on record.
void Model::TriggerModel::reach(std::optional<Instant> time) {
  if (const auto from = std::exchange(rewound_to, std::nullopt); from && time >= from) {
    auto latest = after(*from + waited_for);
    while (latest && on_record.contains(*latest)) latest = after(*latest);
    next = latest && time > latest ? latest : time;
    phase = std::min(phase, time.value_or(phase));
  }
  while (next && next != time && on_record.contains(*next)) next = after(*next);
  if (next != time) {
    throw std::runtime_error(fmt::format("promises 1 and 5: {} should go on at {}, and goes on at {}", name,
                                         show(next), show(time)));
  }
}

void Model::TriggerModel::go_on_from(Instant now) {
  if (rewound_to) {
    rewound_to = now;
  } else if (next && next < now && plan.kind != Plan::Kind::one_shot) {
    next = after(now - 1ms);
  }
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
    if (is_new) {
      require(attempts_.emplace(Attempt(kept.id, kept.attempt), &kept).second, kept, "it has two records");
      require(kept.key.empty() || keys_.emplace(kept.key, kept.id).first->second == kept.id, kept,
              "another run has its key");
      is_due_time(kept) ? account_for(kept) : check_repeat(kept);
      if (is_follower(kept)) {
        started.insert(fmt::format("{} {} {}", kept.trigger, kept.rule, show(kept.scheduled_time)));
        ++triggers_.at(kept.trigger).fires;
      }
      open_.insert(kept.cursor);
    }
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

Model::Starts Model::followers_of(const Run& run) const {
  const bool has_failed = is_failure(run.status);
  if ((!has_failed && run.status != RunStatus::succeeded) || attempts_.contains({run.id, run.attempt + 1}))
    return {};
  const bool is_alert = run.rule == "alert";
  Starts starts;
  for (const auto& [name, trigger] : triggers_) {
    const Plan& plan = trigger.plan;
    const bool is_for_any = plan.followed == "*";
    if ((is_for_any ? !is_alert && trigger.task != run.task : plan.followed == run.task) &&
        plan.outcome != (has_failed ? "succeeded" : "failed") && !trigger.is_removed &&
        !(trigger.excludes(now_) && trigger.excludes(run.scheduled_time))) {
      starts.insert(fmt::format("{} {} {}", name, is_for_any || is_alert ? "alert" : "after",
                                show(run.scheduled_time)));
    }
  }
  return starts;
}

void Model::account_for(const Run& run) {
  TriggerModel& trigger = triggers_[run.trigger];
  ++trigger.fires;
  require(run.rule != "paused" || trigger.plan.kind != Plan::Kind::one_shot, run,
          "a pause dropped a one-shot");
  require(run.rule == "paused" || run.rule == "changed" || run.rule == "removed" ||
              (!trigger.is_removed && !trigger.is_paused && !tasks_.at(run.task).paused_at),
          run, "its trigger has no due times");
  require(!trigger.excludes(run.scheduled_time), run, "its calendar excludes that time");
  if (trigger.plan.kind == Plan::Kind::fixed_delay) {
    if (run.missed <= 1) trigger.on_record.insert(run.scheduled_time);
    return;
  }
  trigger.reach(run.scheduled_time);
  for (std::int64_t count = std::max<std::int64_t>(run.missed, 1); count > 0; --count) {
    require(trigger.next && trigger.next <= now_ + lead_, run,
            "promise 6: it covers a time that has not come");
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

void Model::check_starts() {
  for (const Ledger::Entry& entry : ledger_.entries().subspan(starts_.size())) {
    const auto found = attempts_.find({entry.run, entry.attempt});
    require(found != attempts_.end(), {.id = entry.run}, "promise 2: it started with no record");
    const Run& run = *found->second;
    require(starts_.emplace(found->first, &entry).second, run, "promise 2: it started twice");
    require(run.scheduled_time == entry.scheduled, run, "promise 2: it started as another time");
    require(!is_due_time(run) || fires_.emplace(run.trigger, run.scheduled_time).second, run,
            "promise 2: its time had run before");
    const Task& task = tasks_.at(run.task).task;
    require(task.concurrency == Task::unlimited || entry.running_beside < task.concurrency, run,
            "it started past its task's limit");
    // A claim that is made ahead may start after its calendar has closed.
    require(lead_ > Duration() || !is_due_time(run) || entry.started <= entry.scheduled + grace ||
                !triggers_.at(run.trigger).excludes(entry.started),
            run, "it caught up while its calendar was closed");
    if (run.cursor <= stepped_back_after_) continue;
    require(run.attempt > 1 || is_follower(run) || entry.started >= entry.scheduled, run,
            "promise 6: it started early");
    if (run.attempt == 1 || redone_.contains(found->first)) continue;
    const Run& before = *attempts_.at({run.id, run.attempt - 1});
    require(before.status == RunStatus::interrupted || before.cursor <= stepped_back_after_ ||
                entry.started - task.backoff.first >= before.finished_time,
            run, "promise 6: it started before its backoff was over");
  }
}

void Model::check_outcome(const Run& run) const {
  using End = Ledger::End;
  const Attempt attempt(run.id, run.attempt);
  const auto start = starts_.find(attempt);
  const auto end = start == starts_.end() ? std::nullopt : std::optional(start->second->end.load());
  const Task& task = tasks_.at(run.task).task;
  const bool was_stopped = end == End::stopped;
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
      require(run.rule != "alert", run, "an alert was dropped");
      require(run.rule == "overlap" || run.rule == "after"
                  ? task.overlap == Overlap::skip
                  : run.node.empty() || run.finished_time > run.scheduled_time + 50s,
              run, "promise 1: no rule calls for skipping it");
      break;
    case RunStatus::cancelled:
      require(end != End::killed && end != End::none, run, "promise 3: it was cut off");
      require(
          !end || cancelled_.contains(attempt) || (task.overlap == Overlap::replace && run.rule != "alert"),
          run, "nobody cancelled it");
      break;
    default:
      require(end && end != End::killed && end != End::none && task.timeout, run, "it did not time out");
  }
  require(!is_owed_a_repeat(run) || attempts_.contains({run.id, run.attempt + 1}) ||
              (!run.trigger.empty() && triggers_.at(run.trigger).is_removed),
          run, "promise 3: it is owed another attempt");
}

TriggerState Model::expected_state(const TriggerModel& trigger) const {
  if (trigger.is_removed) return TriggerState::removed;
  if (trigger.is_paused) return TriggerState::paused;
  if (trigger.has_ended()) return TriggerState::complete;
  return tasks_.at(trigger.task).paused_at ? TriggerState::paused : TriggerState::active;
}

void Model::check_trigger(TriggerModel& trigger) {
  const auto& shown = trigger.shown;
  if (shown && trigger.rewound_to && trigger.plan.kind == Plan::Kind::interval) trigger.phase = shown->anchor;
  const TriggerState state = shown ? shown->state : TriggerState::removed;
  if (shown && trigger.plan.kind != Plan::Kind::fixed_delay &&
      (state == TriggerState::active || state == TriggerState::complete)) {
    trigger.reach(shown->next_fire_time);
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
    if (++claims[run.task] > limit && limit != Task::unlimited) ++sightings_.claimed_past_limit;
    if (run.status == RunStatus::queued && run.scheduled_time > now_ && run.cursor > stepped_back_after_)
      ++sightings_.claimed_early;
  }
}

void Model::check(const Control& store) {
  note_sightings();
  check_starts();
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
    const bool is_held =
        tasks_.at(run.task).paused_at || (!run.trigger.empty() && triggers_.at(run.trigger).is_paused);
    const bool is_soon = run.queued_until > now_ - delay_ && run.queued_until <= now_ + waited_for + 1min;
    // A time that was claimed just before the clock went back runs when it really comes.
    const bool is_to_come = is_due_time(run) && run.scheduled_time > now_ &&
                            triggers_.at(run.trigger).plan.kind != Plan::Kind::fixed_delay;
    require(is_held || is_soon || is_to_come || may_wait(run.task) || is_closed(run.trigger), run,
            "promise 4: it is stuck");
  }
  for (const auto& [name, trigger] : triggers_) {
    if (expected_state(trigger) != TriggerState::active || !trigger.shown || !trigger.next) continue;
    const auto next = trigger.shown->next_fire_time;
    const bool is_far =
        trigger.plan.kind == Plan::Kind::fixed_delay && next > now_ + trigger.plan.period + waited_for;
    if (is_far || (next ? next <= now_ - delay_ && !may_wait(trigger.task) && !is_closed(name)
                        : !with_open_runs.contains(name)))
      throw std::runtime_error(fmt::format("promise 4: {} is stuck at {}", name, show(next)));
  }
}

/// For a trigger whose due times are about to end.
void Model::require_none_overdue(TriggerModel& trigger) const {
  if (expected_state(trigger) == TriggerState::removed || trigger.is_paused || trigger.rewound_to ||
      trigger.plan.kind == Plan::Kind::fixed_delay) {
    return;
  }
  while (trigger.next && trigger.on_record.contains(*trigger.next))
    trigger.next = trigger.after(*trigger.next);
  if (trigger.next && trigger.next < std::min(now_, tasks_.at(trigger.task).paused_at.value_or(now_))) {
    throw std::runtime_error(
        fmt::format("promise 1: nothing accounts for {} at {}", trigger.name, show(trigger.next)));
  }
}

void Model::define(const TriggerInfo& stored, const Plan& plan, bool declared) {
  const Trigger& definition = stored.trigger;
  const auto& prev = stored.prev_fire_time;
  TriggerModel& trigger = triggers_[definition.name];
  const bool starts_over = trigger.is_removed && !declared;
  if (starts_over || trigger.plan != plan) {
    require_none_overdue(trigger);
    trigger.name = definition.name;
    trigger.task = definition.task;
    trigger.plan = plan;
    trigger.closure = closure_;
    trigger.phase = plan.kind == Plan::Kind::cron ? Instant() : now_;
    trigger.rewound_to.reset();
    // It goes on after its latest fire, if the clock is only a little behind that.
    const bool is_behind = prev >= now_ && prev <= now_ + waited_for && plan.kind != Plan::Kind::fixed_delay;
    trigger.next = trigger.after(is_behind ? *prev : now_ - 1ms);
  } else if (trigger.is_removed && !trigger.is_paused) {
    trigger.go_on_from(now_);
  }
  trigger.is_removed = false;
  if (starts_over) trigger.is_paused = false;
}

void Model::remove(const std::string& name) {
  TriggerModel& trigger = triggers_.at(name);
  require_none_overdue(trigger);
  trigger.is_removed = true;
}

/// Times that are overdue are judged by the new calendar too.
void Model::set_calendar(Closure closure) {
  closure_ = closure;
  for (auto& [name, trigger] : triggers_) {
    trigger.closure = closure;
    if (!trigger.plan.has_calendar || trigger.plan.kind == Plan::Kind::fixed_delay) continue;
    Instant from = std::min(now_, trigger.next.value_or(now_)) - 1ms;
    if (const auto& shown = trigger.shown) {
      from = std::max(from, shown->prev_fire_time.value_or(from));
      if (trigger.plan.kind == Plan::Kind::cron) from = std::max(from, shown->anchor - 1ms);
    }
    trigger.next = trigger.after(from);
  }
}

void Model::pause(const std::string& name) {
  TriggerModel& trigger = triggers_.at(name);
  if (trigger.plan.kind != Plan::Kind::one_shot) require_none_overdue(trigger);
  const bool has_runs =
      std::ranges::any_of(open_, [&](std::int64_t cursor) { return records_.at(cursor).trigger == name; });
  if ((!trigger.has_ended() || has_runs) && !trigger.is_removed) trigger.is_paused = true;
}

void Model::resume(const std::string& name) {
  TriggerModel& trigger = triggers_.at(name);
  if (trigger.is_paused || trigger.is_removed) trigger.go_on_from(now_);
  trigger.is_paused = trigger.is_removed = false;
}

void Model::set_hold(const std::string& layer, bool is_held) {
  is_held ? void(holds_.insert(layer)) : void(holds_.erase(layer));
  for (auto& [task_name, task] : tasks_) {
    if (holds_.contains(all) || holds_.contains(service) || holds_.contains(task_name)) {
      if (!task.paused_at) task.paused_at = now_;
    } else if (std::exchange(task.paused_at, std::nullopt)) {
      for (auto& [name, trigger] : triggers_) {
        if (trigger.task == task_name && !trigger.is_paused && !trigger.is_removed) trigger.go_on_from(now_);
      }
    }
  }
}

void Model::lose_power() {
  for (const std::int64_t cursor : open_) {
    if (const Run& run = records_.at(cursor); !run.queued_until) in_doubt_.emplace(run.id, run.attempt);
  }
}

void Model::step_clock_back(Duration by) {
  stepped_back_from_ = by > 1min ? Instant() : now_ + by;
  if (!records_.empty()) stepped_back_after_ = records_.rbegin()->first;
  for (auto& [name, trigger] : triggers_) {
    if (by > 1min && trigger.plan.kind != Plan::Kind::one_shot && (trigger.rewound_to || trigger.next > now_))
      trigger.rewound_to = std::min(now_, trigger.rewound_to.value_or(now_));
  }
}

std::optional<TriggerState> Model::state(const std::string& name) const {
  const auto found = triggers_.find(name);
  if (found == triggers_.end() || !found->second.shown) return std::nullopt;
  return found->second.shown->state;
}

}  // namespace detent::test
