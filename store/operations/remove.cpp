#include "remove.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scope.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"

namespace detent::store {
namespace {

bool is_waiting_one_shot(Transaction& transaction, const TriggerRow& row) {
  return row.presence == Presence::present && row.problem.empty() && row.progress.next &&
         row.progress.state != TriggerState::uninstalled && is_one_shot(transaction, row);
}

/// One piece of the task's waiting work, in words, if it has any.
std::optional<std::string> waiting_work(Transaction& transaction, Id task) {
  if (const auto run = transaction.db().integer(
          "SELECT coalesce(nullif(first_seq, 0), seq) FROM detent_queued WHERE task_id = ?1 LIMIT 1", {task}))
    return fmt::format("run {}", *run);
  // From the newest, which are the likeliest still to wait.
  for (Id before = INT64_MAX;;) {
    const auto ids = transaction.db().integers(
        "SELECT d.id FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE task_id = ?1 AND "
        "d.id < ?2 "
        "AND presence = 'present' AND next_at IS NOT NULL ORDER BY d.id DESC LIMIT ?3",
        {task, before, chunk_rows});
    if (ids.empty()) return std::nullopt;
    transaction.triggers().release();
    transaction.triggers().preload(ids);
    for (const Id id : ids) {
      const TriggerRow& row = *transaction.triggers().get(id);
      if (is_waiting_one_shot(transaction, row)) return fmt::format("the one-shot '{}'", row.name);
    }
    before = ids.back();
  }
}

}  // namespace

bool record_discard(Transaction& transaction, TriggerRow& row) {
  if (!is_waiting_one_shot(transaction, row)) return false;
  record_skip(transaction, row, row.progress.next.value_or(transaction.now()), 1, rule::removed,
              fmt::format("discarded with its task by {}", transaction.actor()));
  return true;
}

void remove_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.presence != Presence::present) return;
  skip_overdue(transaction, row, rule::removed);
  row.presence = Presence::removed;
  row.details->change = transaction.stamp("removed");
  if (transaction.tasks().get(row.task_id)->is_retiring)
    transaction.effects().retiring_tasks.push_back(row.task_id);
  transaction.effects().revocations.inactive_triggers.push_back(row.id);
  transaction.triggers().save(row);
}

void remove_task(Transaction& transaction, TaskRow row) {
  row.presence = Presence::removed;
  row.is_retiring = false;
  row.change = transaction.stamp("removed");
  transaction.effects().revocations.inactive_tasks.push_back(row.id);
  transaction.tasks().save_state(std::move(row));
}

std::string retiring_problem(const TaskRow& task) {
  return fmt::format("task '{}' has been dropped, and only finishes the work that was waiting",
                     task.task.name);
}

void retire_task(Transaction& transaction, TaskRow row) {
  const bool stays = row.problem.empty() && waiting_work(transaction, row.id);
  if (!stays) return remove_task(transaction, std::move(row));
  transaction.triggers().for_each(triggers_of(transaction, row.id), [&](TriggerRow& trigger) {
    if (!trigger.problem.empty() || is_one_shot(transaction, trigger)) return;
    skip_overdue(transaction, trigger, rule::removed);
    trigger.problem = retiring_problem(row);
    transaction.triggers().save(trigger);
  });
  row.is_retiring = true;
  row.change = transaction.stamp("dropped");
  transaction.effects().retiring_tasks.push_back(row.id);
  transaction.tasks().save_state(std::move(row));
}

void finish_retiring(Transaction& transaction) {
  for (const Id id : distinct(std::exchange(transaction.effects().retiring_tasks, {}))) {
    const TaskPtr task = transaction.tasks().get(id);
    if (!task->is_retiring ||
        transaction.db().integer("SELECT seq FROM detent_live WHERE task_id = ?1 LIMIT 1", {id}) ||
        waiting_work(transaction, id))
      continue;
    TaskRow row = *task;
    row.presence = Presence::removed;
    row.is_retiring = false;
    transaction.tasks().save_state(std::move(row));
  }
}

Removed remove(Transaction& transaction, const Target& target, IfWaiting if_waiting) {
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
    remove_one(*transaction.triggers().get(scope.trigger, TriggerTable::Details::with));
  } else {
    for (const TaskPtr& task : tasks_in(transaction, scope)) {
      if (const auto work =
              if_waiting == IfWaiting::refuse ? waiting_work(transaction, task->id) : std::nullopt) {
        throw Conflict(fmt::format(
            "task '{}' has work waiting, such as {}; to remove it all the same, discard that work "
            "(--discard)",
            task->task.name, *work));
      }
      transaction.triggers().for_each(triggers_of(transaction, task->id), [&](TriggerRow& row) {
        if (record_discard(transaction, row))
          set_next(transaction, row, Timing::of(transaction, row), std::nullopt);
        remove_one(row);
      });
      remove_task(transaction, *task);
    }
  }

  // A trigger is complete once its last time is claimed, which is not to say that it has run.
  std::vector<Id> pending;
  const auto& inactive_tasks = distinct(transaction.effects().revocations.inactive_tasks);
  transaction.db().query("SELECT seq, task_id, trigger_id, attempt FROM detent_live", {}, [&](Values row) {
    if (scope.trigger != 0 ? row[2].integer() != scope.trigger
                           : !std::ranges::binary_search(inactive_tasks, row[1].integer()))
      return;
    removed.claimed.push_back(row[0].integer());
    if (row[3].integer() == 1) pending.push_back(row[2].integer());
  });
  const std::size_t ended_before = transaction.effects().ended.size();
  cancel_inactive(transaction);
  removed.cancelled = static_cast<std::int64_t>(transaction.effects().ended.size() - ended_before);
  for (std::size_t index = ended_before; index < transaction.effects().ended.size(); ++index) {
    if (transaction.effects().ended[index].run.is_due_time())
      pending.push_back(transaction.effects().ended[index].run.trigger_id);
  }
  pending = distinct(std::move(pending));
  removed.fired =
      std::ranges::count_if(finished, [&](Id id) { return !std::ranges::binary_search(pending, id); });
  return removed;
}

}  // namespace detent::store
