#include <fmt/format.h>
#include <detent/error.hpp>

#include <algorithm>

#include "endings.hpp"
#include "operate.hpp"
#include "planning.hpp"
#include "scope.hpp"
#include "sql/schema.hpp"

namespace detent::store {
namespace {

void set_task_pause(Transaction& transaction, Id id, std::optional<Instant> since) {
  transaction.db().query(
      "UPDATE detent_tasks SET paused_at = ?2, change = ?3, changed_by = ?4, changed_at = ?5 WHERE id = ?1",
      {id, since, since ? "paused" : "resumed", transaction.change("").who, transaction.now});
  transaction.task_changed(id);
}

void revive(Transaction& transaction, TriggerRow& row) {
  row.progress.state = TriggerState::active;
  go_on_from_now(transaction, row);
  row.details->change = transaction.change("resumed");
  transaction.save(row);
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
      std::array<Value, 2>{uninstalled_too ? "uninstalled" : "paused", transaction.now}, ids,
      [&](Values row) { triggers.push_back(row[0].integer()); });
  for_each_trigger(transaction, distinct(std::move(triggers)), [&](TriggerRow& row) {
    skip_overdue(transaction, row, rule::paused);
    revive(transaction, row);
    transaction.announce(ChangeKind::all_of_task, row.task_id);
  });
  for (const TaskPtr& task : tasks) {
    if (!task->paused_at) continue;
    set_task_pause(transaction, task->id, std::nullopt);
    transaction.announce(ChangeKind::all_of_task, task->id);
  }
}

/// Turns a task's pause into a pause of each of its triggers, so that one can be resumed alone.
void pause_triggers_instead(Transaction& transaction, const TaskPtr& task) {
  transaction.announce(ChangeKind::all_of_task, task->id);
  const auto ids = triggers_of(transaction, task->id);
  transaction.load_triggers(ids, Transaction::Details::with);
  for (const Id id : ids) {
    TriggerRow& row = *transaction.trigger(id);
    skip_overdue(transaction, row, rule::paused);
    if (row.progress.state == TriggerState::active) {
      row.progress.state = TriggerState::paused;
      row.details->change = {"paused", task->change.who, *task->paused_at};
    }
    transaction.save(row);
  }
  set_task_pause(transaction, task->id, std::nullopt);
}

}  // namespace

void pause_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.progress.state != TriggerState::active || row.presence != Presence::present) return;
  skip_overdue(transaction, row, rule::paused);
  if (row.progress.state == TriggerState::active) row.progress.state = TriggerState::paused;
  row.details->change = transaction.change("paused");
  transaction.recall.halted_triggers.push_back(row.id);
  transaction.save(row);
}

void resume_trigger(Transaction& transaction, TriggerRow& row) {
  if (const TaskPtr task = transaction.task(row.task_id); task->paused_at)
    pause_triggers_instead(transaction, task);
  if (row.progress.state == TriggerState::active || row.progress.state == TriggerState::complete) return;
  revive(transaction, row);
  for (const Id seq :
       transaction.db().integers("SELECT seq FROM detent_queued WHERE trigger_id = ?1", {row.id})) {
    transaction.announce(ChangeKind::queued, seq);
  }
}

void remove_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.presence != Presence::present) return;
  skip_overdue(transaction, row, rule::removed);
  row.presence = Presence::removed;
  row.details->change = transaction.change("removed");
  transaction.recall.halted_triggers.push_back(row.id);
  transaction.save(row);
}

void remove_task(Transaction& transaction, TaskRow row) {
  row.presence = Presence::removed;
  row.change = transaction.change("removed");
  transaction.recall.halted_tasks.push_back(transaction.save(std::move(row))->id);
}

Verdict judge_unstarted(Transaction& transaction, const RunRow& run) {
  using enum Verdict::Kind;
  const TaskRow& task = *transaction.task(run.task_id);
  const TriggerRow* row = transaction.trigger(run.trigger_id);
  const TriggerState state = row ? row->progress.state : TriggerState::active;
  if (task.presence != Presence::present) return {cancel, "its task was removed before it started"};
  if (!run.by_hand) {
    if (row && row->presence != Presence::present)
      return {cancel, "its trigger was removed before it started"};
    if (state == TriggerState::uninstalled) return {cancel, "its trigger was uninstalled before it started"};
    // A pause ends a due time, and only holds a retry or the like, which is work already owed.
    if (state == TriggerState::paused || task.paused_at) {
      return {run.is_plain_fire() && state != TriggerState::complete ? cancel : hold,
              "it was paused before it started"};
    }
  }
  return {task.problem.empty() ? go : hold};
}

void cancel_halted(Transaction& transaction) {
  const Recall& recall = transaction.recall;
  std::map<Id, RunRow> queued;
  const auto collect = [&](Values row) { queued[row[0].integer()] = RunRow::read_queued(row); };
  transaction.db().for_ids(select_from(queued_table, "WHERE task_id"), distinct(recall.halted_tasks),
                           collect);
  transaction.db().for_ids(select_from(queued_table, "WHERE trigger_id"), distinct(recall.halted_triggers),
                           collect);

  std::vector<Attempt> cancelled;
  for (auto& [seq, run] : queued) {
    const Verdict verdict = judge_unstarted(transaction, run);
    if (verdict.kind == Verdict::Kind::cancel)
      cancelled.push_back(as_cancelled(transaction, std::move(run), verdict.reason));
  }
  end_elsewhere(transaction, queued_table, std::move(cancelled));
}

void pause(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target);
  if (scope.trigger != 0) {
    pause_trigger(transaction, *transaction.trigger(scope.trigger, Transaction::Details::with));
  } else {
    for (const TaskPtr& task : tasks_in(transaction, scope)) {
      if (task->paused_at) continue;
      set_task_pause(transaction, task->id, transaction.now);
      transaction.recall.halted_tasks.push_back(task->id);
    }
  }
  cancel_halted(transaction);
}

void resume(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target);
  if (scope.trigger == 0)
    return resume_tasks(transaction, tasks_in(transaction, scope), scope.task != nullptr);
  TriggerRow& row = *transaction.trigger(scope.trigger, Transaction::Details::with);
  // A declared trigger cannot be added again, so this is the way back from an operator's removal.
  if (row.presence != Presence::present) {
    if (row.details->origin == Origin::dropped)
      throw Conflict("trigger '" + row.name + "' is no longer declared");
    row.presence = Presence::present;
    row.progress.state = TriggerState::paused;
  }
  resume_trigger(transaction, row);
}

Removed remove(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target, Prefer::trigger);
  Removed removed{resolved(target, scope)};
  std::vector<Id> finished;
  const auto remove_one = [&](TriggerRow& row) {
    if (row.progress.state == TriggerState::complete && row.progress.fire_count > 0)
      finished.push_back(row.id);
    if (row.presence == Presence::present) ++removed.triggers;
    remove_trigger(transaction, row);
  };
  if (scope.trigger != 0) {
    remove_one(*transaction.trigger(scope.trigger, Transaction::Details::with));
  } else {
    for (const TaskPtr& task : tasks_in(transaction, scope)) {
      for_each_trigger(transaction, triggers_of(transaction, task->id), remove_one);
      remove_task(transaction, *task);
    }
  }

  // A trigger is complete once its last time is claimed, which is not to say that it has run.
  std::vector<Id> pending;
  const auto& halted_tasks = distinct(transaction.recall.halted_tasks);
  transaction.db().query("SELECT seq, task_id, trigger_id, attempt FROM detent_live", {}, [&](Values row) {
    if (scope.trigger != 0 ? row[2].integer() != scope.trigger
                           : !std::ranges::binary_search(halted_tasks, row[1].integer()))
      return;
    removed.claimed.push_back(row[0].integer());
    if (row[3].integer() == 1) pending.push_back(row[2].integer());
  });
  const std::size_t ended_before = transaction.ended.size();
  cancel_halted(transaction);
  for (std::size_t index = ended_before; index < transaction.ended.size(); ++index) {
    if (transaction.ended[index].run.is_plain_fire())
      pending.push_back(transaction.ended[index].run.trigger_id);
  }
  pending = distinct(std::move(pending));
  removed.fired =
      std::ranges::count_if(finished, [&](Id id) { return !std::ranges::binary_search(pending, id); });
  return removed;
}

}  // namespace detent::store
