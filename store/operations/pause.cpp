#include "pause.hpp"

#include <fmt/format.h>

#include "scope.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"
#include "store/schema/shown.hpp"

namespace detent::store {
namespace {

void set_task_pause(Transaction& transaction, Id id, std::optional<Instant> since) {
  TaskRow row = *transaction.tasks().get(id);
  row.paused_at = since;
  row.change = transaction.stamp(since ? "paused" : "resumed");
  transaction.tasks().save_state(std::move(row));
}

void revive(Transaction& transaction, TriggerRow& row) {
  row.progress.state = TriggerState::active;
  go_on_from_now(transaction, row);
  row.details->change = transaction.stamp("resumed");
  transaction.triggers().save(row);
}

void resume_tasks(Transaction& transaction, const std::vector<TaskPtr>& tasks, bool uninstalled_too) {
  std::vector<Value> ids;
  ids.reserve(tasks.size());
  for (const TaskPtr& task : tasks) ids.emplace_back(task->id);
  std::vector<Id> triggers;
  transaction.db().run_for_keys(
      fmt::format("SELECT d.id FROM {} WHERE d.presence = 'present' AND (state IN ('paused', ?1) OR "
                  "(state = 'active' AND next_at < ?2 AND paused_at IS NOT NULL)) AND task_id",
                  shown::from),
      std::array<Value, 2>{uninstalled_too ? "uninstalled" : "paused", transaction.now()}, ids,
      [&](Values row) { triggers.push_back(row[0].integer()); });
  transaction.triggers().for_each(distinct(std::move(triggers)), [&](TriggerRow& row) {
    skip_overdue(transaction, row, rule::paused);
    revive(transaction, row);
    transaction.feed().announce(Topic::all_of_task, row.task_id);
  });
  for (const TaskPtr& task : tasks) {
    if (!task->paused_at) continue;
    set_task_pause(transaction, task->id, std::nullopt);
    transaction.feed().announce(Topic::all_of_task, task->id);
  }
}

/// Turns a task's pause into a pause of each of its triggers, so that one can be resumed alone.
void pause_triggers_instead(Transaction& transaction, const TaskPtr& task) {
  transaction.feed().announce(Topic::all_of_task, task->id);
  const auto ids = triggers_of(transaction, task->id);
  transaction.triggers().preload(ids, TriggerTable::Details::with);
  for (const Id id : ids) {
    TriggerRow& row = *transaction.triggers().get(id);
    skip_overdue(transaction, row, rule::paused);
    if (row.progress.state == TriggerState::active) {
      row.progress.state = TriggerState::paused;
      row.details->change = {"paused", task->change.who, *task->paused_at};
    }
    transaction.triggers().save(row);
  }
  set_task_pause(transaction, task->id, std::nullopt);
}

}  // namespace

void pause_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.progress.state != TriggerState::active || row.presence != Presence::present) return;
  skip_overdue(transaction, row, rule::paused);
  if (row.progress.state == TriggerState::active) row.progress.state = TriggerState::paused;
  row.details->change = transaction.stamp("paused");
  transaction.effects().revocations.inactive_triggers.push_back(row.id);
  transaction.triggers().save(row);
}

void resume_trigger(Transaction& transaction, TriggerRow& row) {
  if (const TaskPtr task = transaction.tasks().get(row.task_id); task->paused_at)
    pause_triggers_instead(transaction, task);
  if (row.progress.state == TriggerState::active || row.progress.state == TriggerState::complete) return;
  revive(transaction, row);
  for (const Id seq :
       transaction.db().integers("SELECT seq FROM detent_queued WHERE trigger_id = ?1", {row.id})) {
    transaction.feed().announce(Topic::queued, seq);
  }
}

void pause(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target);
  if (scope.trigger != 0) {
    pause_trigger(transaction, *transaction.triggers().get(scope.trigger, TriggerTable::Details::with));
  } else {
    for (const TaskPtr& task : tasks_in(transaction, scope)) {
      if (task->paused_at) continue;
      set_task_pause(transaction, task->id, transaction.now());
      transaction.effects().revocations.inactive_tasks.push_back(task->id);
    }
  }
  cancel_inactive(transaction);
}

void resume(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target);
  if (scope.trigger == 0)
    return resume_tasks(transaction, tasks_in(transaction, scope), scope.task != nullptr);
  TriggerRow& row = *transaction.triggers().get(scope.trigger, TriggerTable::Details::with);
  // A declared trigger cannot be added again, so this is the way back from an operator's removal.
  if (row.presence != Presence::present) {
    if (row.details->origin == Origin::dropped)
      throw Conflict("trigger '" + row.name + "' is no longer declared");
    row.presence = Presence::present;
    row.progress.state = TriggerState::paused;
  }
  resume_trigger(transaction, row);
}

}  // namespace detent::store
