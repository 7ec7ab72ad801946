#include <fmt/format.h>

#include "simulation.hpp"

namespace detent::test {

using namespace std::chrono_literals;

void Simulation::add_task(int index) {
  const Task task{.name = fmt::format("k{}", index),
                  .class_name = "work",
                  .concurrency = any(std::array{1, 1, 2, Task::unlimited}),
                  .overlap = any(std::array{Overlap::wait, Overlap::wait, Overlap::skip, Overlap::replace}),
                  .timeout = one_in(3) ? std::optional<Duration>(30s) : std::nullopt,
                  .retries = below(3),
                  .backoff = {5s, 20s},
                  .recover = one_in(2)};
  tell(fmt::format("task {}: concurrency {}, {}, retries {}, recover {}", task.name, task.concurrency,
                   to_string(task.overlap), task.retries, task.recover));
  operator_->add(task);
  model_.put_task(task);
}

void Simulation::correct_task() {
  Task task = model_.task(fmt::format("k{}", below(tasks)));
  task.params["build"] = std::to_string(++editions_);
  tell(fmt::format("{} gets build {}", task.name, editions_));
  operator_->replace(task);
  model_.put_task(task);
}

void Simulation::put_calendar() {
  const Closure closure{below(3)};
  tell("the calendar is " + closure.text());
  if (operator_->replace(NamedCalendar{.name = "closed", .rules = closure.text()}).unchanged != 0) return;
  model_.read_records(*operator_);
  model_.set_calendar(closure);
}

Plan Simulation::any_plan(int index) {
  using enum Plan::Kind;
  Plan plan{
      .kind = any(std::array{interval, interval, cron, cron, one_shot, fixed_delay, follower, follower}),
      .has_calendar = (seed_ + index / 2) % 3 == 0};
  if (plan.kind == one_shot) {
    // Some have passed, and some are the very time that this trigger had before.
    Instant& at = last_at_[index];
    if (at == Instant() || !one_in(4)) at = now_ + Duration(one_in(3) ? -below(900'000) : 1 + below(120'000));
    plan.at = at;
  } else if (plan.kind == follower) {
    // A task follows only earlier ones, since a cycle is refused.
    plan.followed = index % tasks == 0 ? "*" : fmt::format("k{}", below(index % tasks));
    plan.outcome = any(std::array{"succeeded", "failed", "finished"});
  } else {
    plan.period = any(std::array<Duration, 5>{10s, 15s, 30s, 2min, 20min});
  }
  return plan;
}

std::string Simulation::any_trigger() {
  const std::string name = name_of(below(triggers));
  return model_.state(name).value_or(TriggerState::removed) == TriggerState::removed ? "" : name;
}

/// Longer than some periods.
Duration Simulation::any_jitter() { return one_in(2) ? 0s : std::chrono::seconds(1 + below(45)); }

std::optional<Instant> Simulation::any_end_of_pause() {
  return one_in(2) ? std::nullopt : std::optional(now_ + Duration(1 + below(90'000)));
}

Trigger Simulation::trigger_of(int index, const Plan& plan) const {
  return {.name = name_of(index),
          .task = fmt::format("k{}", index % tasks),
          .schedule = plan.text(),
          .zone = "UTC",
          .misfire = static_cast<MisfirePolicy>((seed_ + index) % 4),
          .calendar = plan.has_calendar ? "closed" : "",
          .jitter = (seed_ + index) % 5 < 2 ? 40s : 0s,
          .params = {{"edition", "first"}}};
}

void Simulation::put_trigger() {
  const int index = below(triggers);
  const Plan plan = any_plan(index);
  const Trigger trigger = trigger_of(index, plan);
  if (one_in(2)) {
    tell(fmt::format("replace {}: {}", trigger.name, trigger.schedule));
    operator_->replace(trigger);
  } else if (model_.state(trigger.name).value_or(TriggerState::removed) == TriggerState::removed) {
    sql(
        fmt::format("INSERT INTO triggers (name, task, schedule, zone, calendar) "
                    "VALUES ('{}', '{}', '{}', 'UTC', nullif('{}', ''))",
                    trigger.name, trigger.task, trigger.schedule, trigger.calendar));
  } else {
    sql(fmt::format("UPDATE triggers SET schedule = '{}' WHERE name = '{}'", trigger.schedule, trigger.name));
  }
  model_.read_records(*operator_);
  model_.define(operator_->trigger(trigger.name), plan, false);
}

/// Changes a trigger's parameters, and perhaps its jitter.
void Simulation::retouch_trigger() {
  const std::string name = any_trigger();
  if (name.empty()) return;
  Trigger trigger = operator_->trigger(name).trigger;
  trigger.params["edition"] = std::to_string(++editions_);
  trigger.jitter = any_jitter();
  const std::string jitter = format_duration(trigger.jitter);
  if (one_in(2)) {
    tell(fmt::format("replace {}: edition {}, jitter {}", name, editions_, jitter));
    operator_->replace(trigger);
  } else {
    sql(fmt::format(R"(UPDATE triggers SET params = '{{"edition": "{}"}}', jitter = '{}' WHERE name = '{}')",
                    editions_, jitter, name));
  }
  model_.read_records(*operator_);
  model_.retouch(trigger);
}

void Simulation::rearm() {
  const std::string name = any_trigger();
  if (name.empty()) return;
  const Plan plan{.kind = Plan::Kind::one_shot,
                  .period = 30s,
                  .at = now_ + 30s,
                  .has_calendar = model_.plan(name).has_calendar};
  tell(fmt::format("reschedule {}: {}", name, plan.text()));
  operator_->reschedule(Target::trigger(name), plan.text());
  model_.read_records(*operator_);
  model_.define(operator_->trigger(name), plan, false);
}

void Simulation::reload() {
  const int index = below(triggers);
  const bool is_dropped = declared_.erase(index) != 0 && one_in(2);
  // What comes back to the file often comes back as it was.
  const bool is_changed = !is_dropped && (!last_declared_.contains(index) || !dropped_.contains(index) ||
                                          last_declared_[index].kind == Plan::Kind::one_shot);
  const Plan old = last_declared_[index];
  if (is_changed) {
    while (last_declared_[index] == old) last_declared_[index] = any_plan(index);
  }
  const Plan& plan = last_declared_[index];
  dropped_.erase(index);
  (is_dropped ? dropped_ : declared_).insert(index);
  Declaration declaration;
  for (const int one : declared_) declaration.triggers.push_back(trigger_of(one, last_declared_[one]));
  tell(fmt::format("reload with {}: {}", name_of(index), is_dropped ? "gone" : plan.text()));
  operator_->declare(declaration);
  model_.read_records(*operator_);
  is_dropped ? model_.remove(name_of(index), true)
             : model_.define(operator_->trigger(name_of(index)), plan, true);
}

void Simulation::set_state() {
  const int index = below(triggers);
  const std::string name = name_of(index);
  const auto state = model_.state(name);
  if (!state) return;
  const bool is_removed = state == TriggerState::removed;
  const bool is_halted = is_removed || state == TriggerState::paused;
  const bool by_sql = one_in(2);
  const auto update = [&](std::string_view to) {
    sql(fmt::format("UPDATE triggers SET state = '{}' WHERE name = '{}'", to, name));
  };
  if (one_in(4)) {
    tell("remove " + name);
    if (!by_sql) operator_->remove(Target::trigger(name));
    if (by_sql) one_in(2) ? update("removed") : sql("DELETE FROM triggers WHERE name = '" + name + "'");
    model_.read_records(*operator_);
    model_.remove(name, false);
  } else if (!is_halted) {
    const auto until = by_sql ? std::nullopt : any_end_of_pause();
    tell(fmt::format("pause {} until {}", name, show(until)));
    by_sql ? update("paused") : operator_->pause(Target::trigger(name), {.until = until});
    model_.read_records(*operator_);
    model_.pause(name, until);
  } else if (!is_removed || !dropped_.contains(index)) {
    tell("resume " + name);
    by_sql ? update("active") : void(operator_->resume(Target::trigger(name)));
    model_.read_records(*operator_);
    model_.resume(name);
  }
}

/// Pauses or resumes a task, the service or everything.
void Simulation::set_hold() {
  const bool is_wide = one_in(3);
  const std::string layer =
      is_wide ? any(std::array{Model::all, Model::service}) : fmt::format("k{}", below(tasks));
  const Target target =
      !is_wide ? Target::task(layer) : Target::whole_service(layer == Model::all ? "" : "default");
  const bool pauses = one_in(is_wide ? 3 : 2);
  const auto until = any_end_of_pause();
  tell(pauses ? fmt::format("pause {} until {}", layer, show(until)) : "resume " + layer);
  pauses ? operator_->pause(target, {.until = until}) : void(operator_->resume(target));
  model_.read_records(*operator_);
  pauses ? model_.hold(layer, until) : model_.lift(layer);
}

void Simulation::skip() {
  const std::string name = any_trigger();
  if (name.empty()) return;
  const TriggerInfo info = operator_->trigger(name);
  if (info.next_fire_time || info.held_time)
    tell(fmt::format("skip {}: {}", name, show(operator_->skip(Target::trigger(name)))));
}

void Simulation::backfill() {
  const std::string name = any_trigger();
  if (name.empty()) return;
  const Plan& plan = model_.plan(name);
  if (plan.kind != Plan::Kind::interval && plan.kind != Plan::Kind::cron) return;
  const Instant from = now_ - (1 + below(8)) * plan.period;
  const bool with_failed = one_in(2);
  tell(fmt::format("backfill {} from {}{}", name, show(from), with_failed ? ", failures too" : ""));
  model_.backfill(*operator_, name, from, with_failed);
}

/// Fires a task, or cancels or redoes a recent run.
void Simulation::touch_run() {
  const auto& records = model_.records();
  if (records.size() < 5 || one_in(4)) {
    const std::string task = fmt::format("k{}", below(tasks));
    return tell(fmt::format("fire {}: run {}", task, operator_->fire(Target::task(task))));
  }
  const RunId id = std::next(records.rbegin(), below(5))->second.id;
  const auto attempts = operator_->runs({.id = id});
  if (attempts.empty()) return;  // It has been pruned.
  const Run& run = attempts.front();
  if (run.status > RunStatus::running) {
    tell(fmt::format("redo {}", id));
    try {
      model_.redo(id, operator_->redo(id), IfSucceeded::refuse);
    } catch (const Conflict&) {
      model_.redo(id, operator_->redo(id, IfSucceeded::again), IfSucceeded::again);
    }
  } else {
    tell(fmt::format("cancel {}", id));
    operator_->cancel(id);
    model_.cancel(run);
  }
}

/// Enough quick jobs for a node to claim more than it can start at once.
void Simulation::fire_many() {
  const std::string task = fmt::format("k{}", below(tasks));
  const int count = 4 + below(8);
  tell(fmt::format("fire {} {} times", task, count));
  for (int index = 0; index < count; ++index) operator_->fire(Target::task(task));
}

}  // namespace detent::test
