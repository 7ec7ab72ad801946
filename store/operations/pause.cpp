#include "pause.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <set>

#include "base/utf8.hpp"
#include "scope.hpp"
#include "store/firing/admission.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"
#include "store/schema/shown.hpp"
#include "store/tables/hold_key.hpp"

namespace detent::store {
namespace {

constexpr std::int64_t most_listed = 100;

std::string key_of(const Scope& scope) {
  if (scope.trigger != 0) return hold_key::of_trigger(scope.trigger);
  if (scope.task) return hold_key::of_task(scope.task->id);
  return scope.service.empty() ? hold_key::of_all : hold_key::of_service(scope.service);
}

Scope scope_of(Transaction& transaction, std::string_view key) {
  const std::string_view rest = key.substr(key.find(':') + 1);
  if (key == hold_key::of_all) return {};
  if (key.starts_with("service:")) return {std::string(rest)};
  const Id id = to_integer(rest).value_or(0);
  const TriggerRow* row = key.starts_with("trigger:") ? transaction.triggers().get(id) : nullptr;
  if (key.starts_with("trigger:") && row == nullptr) return {.trigger = id};
  const TaskPtr task = transaction.tasks().get(row != nullptr ? row->task_id : id);
  return {task->task.service, task, row != nullptr ? id : 0};
}

std::optional<Hold> read_hold(Transaction& transaction, const std::string& key) {
  std::optional<Hold> hold;
  transaction.db().query("SELECT who, since, ends_at, reason FROM detent_holds WHERE scope = ?1", {key},
                         [&](Values row) {
                           hold.emplace();
                           read_cells(row, std::tie(hold->who, hold->since, hold->until, hold->reason));
                         });
  return hold;
}

void erase_hold(Transaction& transaction, const std::string& key) {
  transaction.db().query("DELETE FROM detent_holds WHERE scope = ?1", {key});
}

void write_hold(Transaction& transaction, const std::string& key, const Hold& hold) {
  erase_hold(transaction, key);
  transaction.db().query(
      "INSERT INTO detent_holds (scope, who, since, ends_at, reason) VALUES (?1, ?2, ?3, ?4, ?5)",
      {key, hold.who, hold.since, hold.until, hold.reason});
}

/// The hold at just this level.
std::optional<Hold> hold_on(Transaction& transaction, const Scope& scope) {
  std::optional<Hold> hold = read_hold(transaction, key_of(scope));
  Target target = Target::whole_service(scope.service);
  if (scope.trigger != 0) {
    const TriggerRow& row = *transaction.triggers().get(scope.trigger);
    if (row.progress.state != TriggerState::paused) return std::nullopt;
    target = {scope.service, row.name, Target::Kind::trigger};
  } else if (scope.task) {
    target = {scope.service, scope.task->task.name, Target::Kind::task};
  }
  if (hold) hold->target = std::move(target);
  return hold;
}

void note_next_end(Transaction& transaction) {
  const auto end = transaction.db().integer("SELECT min(ends_at) FROM detent_holds");
  transaction.counters().release_at = end ? std::optional(Instant(Duration(*end))) : std::nullopt;
}

/// Has the triggers of tasks that are no longer held go on from now.
void wake_triggers(Transaction& transaction, const std::vector<Id>& tasks) {
  std::vector<Id> triggers;
  transaction.db().run_for_keys(fmt::format("SELECT d.id FROM {} WHERE d.presence = 'present' AND state = "
                                            "'active' AND next_at < ?1 AND task_id",
                                            shown::from),
                                std::array<Value, 1>{transaction.now()},
                                std::vector<Value>(std::from_range, tasks),
                                [&](Values row) { triggers.push_back(row[0].integer()); });
  transaction.triggers().for_each(distinct(std::move(triggers)), [&](TriggerRow& row) {
    const auto before = row.progress.next;
    skip_overdue(transaction, row, rule::paused);
    go_on_from_now(transaction, row);
    if (row.progress.next != before) transaction.triggers().save_progress(row);
  });
}

/// Makes each task's `paused_at` agree with the holds that cover it.
void refresh_tasks(Transaction& transaction, const std::vector<TaskPtr>& tasks) {
  if (tasks.empty()) return;
  std::set<std::string> wanted{hold_key::of_all};
  for (const TaskPtr& task : tasks)
    wanted.insert({hold_key::of_service(task->task.service), hold_key::of_task(task->id)});
  std::set<std::string, std::less<>> held;
  transaction.db().run_for_keys("SELECT scope FROM detent_holds WHERE scope", {},
                                std::vector<Value>(std::from_range, wanted),
                                [&](Values row) { held.emplace(row[0].text()); });
  std::vector<Id> paused;
  std::vector<Id> resumed;
  for (const TaskPtr& task : tasks) {
    const bool is_held = held.contains(hold_key::of_all) ||
                         held.contains(hold_key::of_service(task->task.service)) ||
                         held.contains(hold_key::of_task(task->id));
    if (is_held != task->paused_at.has_value()) (is_held ? paused : resumed).push_back(task->id);
  }
  if (!resumed.empty()) wake_triggers(transaction, resumed);
  for (const bool is_held : {true, false}) {
    for (const Id id : is_held ? paused : resumed) {
      TaskRow row = *transaction.tasks().get(id);
      row.paused_at = is_held ? std::optional(transaction.now()) : std::nullopt;
      row.change = transaction.stamp(is_held ? "paused" : "resumed");
      transaction.tasks().save_state(std::move(row));
      if (is_held) transaction.effects().revocations.inactive_tasks.push_back(id);
      if (!is_held) transaction.feed().announce(Topic::all_of_task, id);
    }
  }
}

void revive_uninstalled(Transaction& transaction, Id task) {
  const auto ids = transaction.db().integers(
      fmt::format(
          "SELECT d.id FROM {} WHERE d.presence = 'present' AND state = 'uninstalled' AND task_id = ?1 "
          "ORDER BY d.id",
          shown::from),
      {task});
  transaction.triggers().for_each(ids, [&](TriggerRow& row) { resume_trigger(transaction, row); });
}

void lift(Transaction& transaction, const Scope& scope) {
  TriggerRow* row = transaction.triggers().get(scope.trigger, TriggerTable::Details::with);
  if (row != nullptr && row->progress.state == TriggerState::paused) return resume_trigger(transaction, *row);
  erase_hold(transaction, key_of(scope));
  if (scope.trigger == 0) refresh_tasks(transaction, tasks_in(transaction, scope));
}

/// A name that a task shares with one of its triggers means the one that has a hold, if just one has.
Scope resolve_held(Transaction& transaction, const Target& target) {
  Scope usual = resolve(transaction, target);
  if (!usual.task || target.kind != Target::Kind::either || hold_on(transaction, usual)) return usual;
  const Scope other =
      resolve(transaction, target, usual.trigger == 0 ? Prefer::trigger : Prefer::task_always);
  return other.task->id == usual.task->id && hold_on(transaction, other) ? other : usual;
}

/// The tasks and triggers within a scope that have holds of their own, and the services.
std::vector<Scope> held_within(Transaction& transaction, const Scope& scope) {
  std::vector<Scope> found;
  if (scope.trigger != 0) return found;
  std::vector<std::string> keys;
  if (scope.service.empty()) {
    transaction.db().query("SELECT scope FROM detent_holds WHERE scope LIKE 'service:%' ORDER BY scope", {},
                           [&](Values row) { keys.emplace_back(row[0].text()); });
  }
  const auto add_keys = [&](Values row) { keys.emplace_back(row[0].text()); };
  if (!scope.task) {
    transaction.db().query(
        "SELECT scope FROM detent_tasks JOIN detent_holds ON scope = 'task:' || id "
        "WHERE presence = 'present' AND service = coalesce(?1, service) ORDER BY id LIMIT ?2",
        {scope.service, most_listed}, add_keys);
  }
  // Not a join, which a planner might begin at a task's million triggers.
  transaction.db().query(fmt::format(R"(
SELECT scope FROM detent_holds WHERE scope > 'trigger:' AND scope < 'trigger;' AND (
  SELECT p.state = 'paused' AND {} AND (d.presence = 'present' OR EXISTS (SELECT 1 FROM detent_queued WHERE trigger_id = p.id))
  FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE d.id = CAST(substr(scope, 9) AS bigint))
ORDER BY length(scope), scope LIMIT ?2)",
                                     scope.task ? "task_id = ?1" : "d.service = coalesce(?1, d.service)"),
                         {scope.task ? Value(scope.task->id) : Value(scope.service), most_listed}, add_keys);
  found.reserve(keys.size());
  for (const std::string& key : keys) found.push_back(scope_of(transaction, key));
  return found;
}

}  // namespace

void pause_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.presence != Presence::present) return;
  if (row.progress.state == TriggerState::paused) {
    // It has no hold yet if it comes back from removal, and then none of its past times were due.
    return transaction.db().query(
        "INSERT INTO detent_holds (scope, who, since) VALUES (?1, ?2, ?3) ON CONFLICT (scope) DO UPDATE SET "
        "ends_at = NULL",
        {hold_key::of_trigger(row.id), transaction.actor(),
         std::min(transaction.now(), row.progress.next.value_or(transaction.now()))});
  }
  // One that has fired its last time may still have a run to start, or to retry.
  const bool has_work = row.progress.state == TriggerState::active ||
                        (row.progress.state == TriggerState::complete && has_run_under_way(transaction, row));
  if (!has_work) return;
  skip_overdue(transaction, row, rule::paused);
  if (row.progress.state == TriggerState::active || has_run_under_way(transaction, row)) {
    row.progress.state = TriggerState::paused;
    write_hold(transaction, hold_key::of_trigger(row.id),
               {.who = std::string(transaction.actor()), .since = transaction.now()});
  }
  row.details->change = transaction.stamp("paused");
  transaction.effects().revocations.inactive_triggers.push_back(row.id);
  transaction.triggers().save(row);
}

void resume_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.progress.state == TriggerState::active || row.progress.state == TriggerState::complete) return;
  skip_overdue(transaction, row, rule::paused);
  erase_hold(transaction, hold_key::of_trigger(row.id));
  row.progress.state = TriggerState::active;
  go_on_from_now(transaction, row);
  row.details->change = transaction.stamp("resumed");
  transaction.triggers().save(row);
  announce_queued(transaction, row);
}

void pause(Transaction& transaction, const Target& target, const PauseOptions& options) {
  if (options.until && options.until <= transaction.now())
    throw InvalidInput("a pause must end in the future");
  if (!is_text(options.reason) || options.reason.size() > limits::text_bytes)
    throw InvalidInput(fmt::format("a reason must be UTF-8 text of at most {} bytes", limits::text_bytes));
  const Scope scope = resolve(transaction, target);
  Hold hold{.who = std::string(transaction.actor()),
            .since = transaction.now(),
            .until = options.until,
            .reason = options.reason};
  if (const auto old = hold_on(transaction, scope)) {
    hold.since = old->since;
    hold.until = old->until && hold.until ? std::max(old->until, hold.until) : std::nullopt;
    // A shorter pause does not hide why the longer one is there.
    if (hold.reason.empty() || hold.until != options.until)
      std::tie(hold.who, hold.reason) = std::tie(old->who, old->reason);
  }
  if (scope.trigger != 0) {
    TriggerRow& row = *transaction.triggers().get(scope.trigger, TriggerTable::Details::with);
    pause_trigger(transaction, row);
    if (row.progress.state != TriggerState::paused) return;  // It has nothing left to hold.
  }
  write_hold(transaction, key_of(scope), hold);
  if (scope.trigger == 0) refresh_tasks(transaction, tasks_in(transaction, scope));
  note_next_end(transaction);
  cancel_inactive(transaction);
}

Target resume(Transaction& transaction, const Target& target) {
  const Scope scope = resolve_held(transaction, target);
  if (scope.trigger != 0) {
    TriggerRow& row = *transaction.triggers().get(scope.trigger, TriggerTable::Details::with);
    // A declared trigger cannot be added again, so this is the way back from an operator's removal.
    if (row.presence != Presence::present && row.details->origin == Origin::dropped) {
      // Its pause may still hold a retry.
      if (row.progress.state != TriggerState::paused || !has_run_under_way(transaction, row))
        throw Conflict("trigger '" + row.name + "' is no longer declared");
    } else if (row.presence != Presence::present) {
      row.presence = Presence::present;
      row.progress.state = TriggerState::paused;
    }
    resume_trigger(transaction, row);
  }
  lift(transaction, scope);
  if (scope.trigger == 0 && scope.task) revive_uninstalled(transaction, scope.task->id);
  note_next_end(transaction);
  return resolved(target, scope);
}

std::vector<Hold> list_holds(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target);
  std::vector<Scope> scopes{{}};
  if (!scope.service.empty()) scopes.push_back({scope.service});
  if (scope.task) scopes.push_back({scope.service, scope.task});
  if (scope.trigger != 0) scopes.push_back(scope);
  scopes.append_range(held_within(transaction, scope));
  std::vector<Hold> holds;
  for (const Scope& one : scopes) {
    if (auto hold = hold_on(transaction, one)) holds.push_back(std::move(*hold));
  }
  return holds;
}

bool has_ended_holds(Transaction& transaction) {
  const auto end = transaction.counters().release_at;
  return end && end <= transaction.now();
}

void lift_ended_holds(Transaction& transaction) {
  std::vector<std::pair<std::string, Instant>> ended;
  transaction.db().query("SELECT scope, ends_at FROM detent_holds WHERE ends_at <= ?1 ORDER BY ends_at",
                         {transaction.now()}, [&](Values row) {
                           auto& [key, end] = ended.emplace_back();
                           read_cells(row, std::tie(key, end));
                         });
  for (const auto& hold : ended)
    transaction.as_of(
        hold.second, [&] { lift(transaction, scope_of(transaction, hold.first)); }, "the end of its pause");
  note_next_end(transaction);
}

void apply_holds(Transaction& transaction, const std::vector<Id>& tasks, bool keep_own) {
  std::vector<TaskPtr> rows;
  rows.reserve(tasks.size());
  for (const Id id : tasks) {
    const TaskPtr& task = rows.emplace_back(transaction.tasks().get(id));
    if (!keep_own && task->paused_at) erase_hold(transaction, hold_key::of_task(id));
  }
  refresh_tasks(transaction, rows);
}

Instant skip_next(Transaction& transaction, const Target& target) {
  TriggerRow& row = resolve_trigger(transaction, target);
  const TaskRow& task = *transaction.tasks().get(row.task_id);
  // A one-shot keeps its time through a pause.
  if (!row.progress.next || !takes_followers(row, task) ||
      !(is_in_force(row, task) || is_one_shot(transaction, row)))
    throw Conflict(fmt::format("trigger '{}' has no next time to skip", row.name));
  const Instant time = *row.progress.next;
  const Timing timing = Timing::of(transaction, row);
  const Timeline timeline = timing.timeline(row);
  record_skip(transaction, row, time, 1, rule::by_operator,
              fmt::format("skipped by {}", transaction.actor()));
  spend(transaction, row, time);
  set_next(transaction, row, timing,
           timing.is_fixed_delay() ? timeline.after_run(std::max(time, transaction.now()))
                                   : timeline.next_after(time));
  transaction.triggers().save(row);
  return time;
}

}  // namespace detent::store
