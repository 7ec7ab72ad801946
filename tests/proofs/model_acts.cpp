#include <fmt/format.h>
#include <detent/timeline.hpp>

#include <algorithm>
#include <utility>

#include "model.hpp"

namespace detent::test {

using namespace std::chrono_literals;

std::optional<Instant> Model::held_since(const TriggerModel& trigger) const {
  const auto& wider = tasks_.at(trigger.task).paused_at;
  if (!wider || !trigger.paused_at) return wider ? wider : trigger.paused_at;
  return std::min(wider, trigger.paused_at);
}

/// For a trigger whose due times are about to end.
void Model::require_none_overdue(TriggerModel& trigger) const {
  if (trigger.is_removed) return;
  trigger.require_accounted_until(trigger.is_one_shot() ? now_
                                                        : std::min(now_, held_since(trigger).value_or(now_)));
}

/// A time that came before the pause is on record, unless its jitter puts its start after the pause.
void Model::go_on_after_pause(TriggerModel& trigger, Instant now) const {
  if (!trigger.is_removed && !trigger.is_one_shot())
    trigger.require_accounted_until(std::min(held_since(trigger).value_or(now), now - trigger.start_delay));
  trigger.go_on_from(now);
}

/// For a one-shot that has just been planned: it waits, or a record says why not.
void Model::check_given_up(TriggerModel& trigger, bool declared) const {
  const Instant at = trigger.plan.at;
  const auto record = std::exchange(trigger.given_up, std::nullopt);
  if (!record) {
    if (trigger.next || trigger.on_record.contains(at)) return;
    throw std::runtime_error(fmt::format("promise 7: {} has ended without a record", trigger.name));
  }
  const bool is_too_old = at < now_ - (declared ? 2min : retention.age) ||
                          (at < now_ && sightings_.contains("a trigger expired"));
  require(record->scheduled_time == at && (record->rule == "past" ? is_too_old : trigger.excludes(at)),
          *record, "promise 7: a one-shot was dropped");
  trigger.on_record.insert(at);
  trigger.next.reset();
}

void Model::define(const TriggerInfo& stored, Plan plan, bool declared) {
  const Trigger& definition = stored.trigger;
  const auto& prev = stored.prev_fire_time;
  TriggerModel& trigger = triggers_[definition.name];
  const bool starts_over = trigger.is_removed && !declared;
  if (plan.is_in() && prev >= plan.at && !closure_.excludes(plan.at)) plan.at = *prev + 1ms;
  const bool is_replanned = starts_over || trigger.plan != plan;
  if (is_replanned) require_none_overdue(trigger);
  retouch(definition);
  if (is_replanned) {
    trigger.name = definition.name;
    trigger.task = definition.task;
    trigger.plan = plan;
    trigger.closure = closure_;
    trigger.phase = plan.kind == Plan::Kind::cron ? Instant() : now_;
    trigger.rewound_to.reset();
    // It goes on after its latest fire, if the clock is only a little behind that.
    const bool is_behind =
        prev >= now_ && prev <= now_ + TriggerModel::waited_for && plan.kind != Plan::Kind::fixed_delay;
    trigger.next = trigger.after(trigger.is_one_shot() ? Instant() : is_behind ? *prev : now_ - 1ms);
  } else if (trigger.is_removed && !trigger.paused_at) {
    trigger.go_on_from(now_);
  }
  if (is_replanned && trigger.is_one_shot()) check_given_up(trigger, declared);
  trigger.is_removed = trigger.is_dropped = false;
  if (starts_over) trigger.paused_at = trigger.pause_ends = std::nullopt;
}

void Model::retouch(const Trigger& stored) {
  TriggerModel& trigger = triggers_.at(stored.name);
  trigger.start_delay = jitter_offset(stored.service, stored.name, stored.jitter);
  trigger.params = stored.params;
}

void Model::remove(const std::string& name, bool is_dropped) {
  TriggerModel& trigger = triggers_.at(name);
  require_none_overdue(trigger);
  trigger.is_removed = true;
  trigger.is_dropped |= is_dropped;
}

/// Times that are overdue are judged by the new calendar too.
void Model::set_calendar(Closure closure) {
  closure_ = closure;
  for (auto& [name, trigger] : triggers_) {
    trigger.closure = closure;
    if (!trigger.plan.has_calendar || trigger.plan.kind == Plan::Kind::fixed_delay) continue;
    if (trigger.is_one_shot() && trigger.next) {
      if (!trigger.excludes(*trigger.next)) continue;
      trigger.next.reset();
      check_given_up(trigger, false);
      continue;
    }
    Instant from = std::min(now_, trigger.next.value_or(now_)) - 1ms;
    if (const auto& shown = trigger.shown) {
      from = std::max(from, shown->prev_fire_time.value_or(from));
      if (trigger.plan.kind == Plan::Kind::cron) from = std::max(from, shown->anchor - 1ms);
    }
    trigger.next = trigger.after(from);
  }
}

void Model::pause(const std::string& name, std::optional<Instant> until) {
  TriggerModel& trigger = triggers_.at(name);
  const bool has_runs =
      std::ranges::any_of(open_, [&](std::int64_t cursor) { return records_.at(cursor).trigger == name; });
  if ((trigger.has_ended() && !has_runs) || trigger.is_removed) return;
  trigger.paused_at = now_;
  trigger.pause_ends = until;
}

void Model::resume_at(const std::string& name, Instant now) {
  TriggerModel& trigger = triggers_.at(name);
  if (trigger.paused_at || trigger.is_removed) go_on_after_pause(trigger, now);
  trigger.paused_at = trigger.pause_ends = std::nullopt;
  trigger.is_removed = false;
}

bool Model::is_covered(const std::string& task) const {
  return holds_.contains(all) || holds_.contains(service) || holds_.contains(task);
}

void Model::hold(const std::string& layer, std::optional<Instant> until) {
  auto& end = holds_.try_emplace(layer, until).first->second;
  end = end && until ? std::max(end, until) : std::nullopt;
  for (auto& [name, task] : tasks_) {
    if (is_covered(name) && !task.paused_at) task.paused_at = now_;
  }
}

void Model::lift_at(const std::string& layer, Instant now) {
  holds_.erase(layer);
  for (auto& [task_name, task] : tasks_) {
    if (!task.paused_at || is_covered(task_name)) continue;
    for (auto& [name, trigger] : triggers_) {
      if (trigger.task == task_name && !trigger.paused_at && !trigger.is_removed)
        go_on_after_pause(trigger, now);
    }
    task.paused_at.reset();
  }
}

void Model::lift_ended_holds(const Control& store) {
  std::multimap<Instant, std::string> ended;
  for (const auto& [layer, end] : holds_) {
    if (end && *end <= now_) ended.emplace(*end, layer);
  }
  for (const auto& [name, trigger] : triggers_) {
    if (trigger.pause_ends && *trigger.pause_ends <= now_) ended.emplace(*trigger.pause_ends, name);
  }
  if (ended.empty()) return;
  ++sightings_["a pause ended by itself"];
  read_records(store);
  for (const auto& [end, name] : ended) {
    if (holds_.contains(name)) {
      lift_at(name, end);
    } else {
      const bool is_removed = triggers_.at(name).is_removed;
      resume_at(name, end);
      triggers_.at(name).is_removed = is_removed;
    }
  }
}

void Model::redo(RunId run, int attempt, IfSucceeded if_succeeded) {
  redone_.emplace(run, attempt);
  if (const Run& last = last_attempt(run);
      is_due_time(last) && is_dropped(last) && last.scheduled_time > now_)
    put_back_.emplace(run, attempt);
  if (if_succeeded == IfSucceeded::again) return void(repeated_.insert(run));
  for (int earlier = 1; earlier < attempt; ++earlier) {
    const Run& record = *attempts_.at({run, earlier});
    require(record.status != RunStatus::succeeded || sightings_.contains("a record was pruned"), record,
            "promise 2: it was redone unasked");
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
    if (by > 1min && !trigger.is_one_shot() && (trigger.rewound_to || trigger.next > now_))
      trigger.rewound_to = std::min(now_, trigger.rewound_to.value_or(now_));
  }
}

}  // namespace detent::test
