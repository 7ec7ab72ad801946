#include "remove.hpp"

#include <algorithm>

#include "scope.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"

namespace detent::store {

void remove_trigger(Transaction& transaction, TriggerRow& row) {
  if (row.presence != Presence::present) return;
  skip_overdue(transaction, row, rule::removed);
  row.presence = Presence::removed;
  row.details->change = transaction.stamp("removed");
  transaction.effects().revocations.inactive_triggers.push_back(row.id);
  transaction.triggers().save(row);
}

void remove_task(Transaction& transaction, TaskRow row) {
  row.presence = Presence::removed;
  row.change = transaction.stamp("removed");
  transaction.effects().revocations.inactive_tasks.push_back(transaction.tasks().save(std::move(row))->id);
}

void retire_task(Transaction& transaction, TaskRow row) { remove_task(transaction, std::move(row)); }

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
    remove_one(*transaction.triggers().get(scope.trigger, TriggerTable::Details::with));
  } else {
    for (const TaskPtr& task : tasks_in(transaction, scope)) {
      transaction.triggers().for_each(triggers_of(transaction, task->id), remove_one);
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
