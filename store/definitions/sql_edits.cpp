#include "sql_edits.hpp"

#include "base/machine.hpp"
#include "check.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"
#include "store/operations/pause.hpp"
#include "store/operations/remove.hpp"

namespace detent::store {
namespace {

struct Edit {
  Id id = 0;
  Id task = 0;
  Id trigger = 0;
  Instant when;
  std::string editor;
  std::string replan;  ///< `afresh`, `reshape` or nothing.
  std::optional<TriggerState> set_state;
  std::optional<Instant> set_next;
  std::optional<TriggerState> was_state;  ///< `removed` stands for one that was active when it was removed.
  std::optional<Instant> was_next;
  std::string was_schedule;
  std::string was_zone;
};

void apply_to_task(Transaction& transaction, Id id) {
  // Reading it has found any problem, which the views now get to show.
  TaskRow row = *transaction.tasks().get(id);
  row.declared_on = host_name();
  if (row.presence == Presence::present) {
    const bool has_arrived = row.change.what == "added";
    if (has_arrived) row.is_retiring = false;
    transaction.tasks().save_state(std::move(row));
    apply_holds(transaction, {id}, true);
    recheck_triggers_of(transaction, id);
  } else {
    // SQL has no way to discard waiting work, so a task that has some comes back until that has ended.
    const Presence deleted = std::exchange(row.presence, Presence::present);
    const Change change = row.change;
    row.problem.clear();
    retire_task(transaction, std::move(row));
    if (TaskRow gone = *transaction.tasks().get(id); gone.presence != Presence::present) {
      gone.presence = deleted;
      gone.change = change;
      transaction.tasks().save_state(std::move(gone));
    }
  }
  transaction.feed().announce(Topic::all_of_task, id);
}

/// Accounts for what was overdue under the schedule that the edit replaced.
void skip_replaced(Transaction& transaction, TriggerRow& row, Edit edit) {
  if (edit.was_schedule.empty()) return;
  std::swap(row.definition.schedule, edit.was_schedule);
  std::swap(row.definition.zone, edit.was_zone);
  skip_overdue(transaction, row, rule::changed);
  std::swap(row.definition.schedule, edit.was_schedule);
  std::swap(row.definition.zone, edit.was_zone);
}

/// The views already show the edit. This puts the trigger's state back, and takes it through the same
/// transitions as an edit by any other means. Only the first of a trigger's edits has the state to put back.
void apply_to_trigger(Transaction& transaction, TriggerRow& row, const Edit& edit, bool is_first) {
  const Presence presence = row.presence;
  const bool is_insert = edit.was_schedule.empty() && !edit.replan.empty();
  const bool was_absent = edit.was_state == TriggerState::removed;
  if (is_first || is_insert) {
    row.progress.state = was_absent ? TriggerState::active : edit.was_state.value_or(TriggerState::active);
    row.progress.next = edit.was_next;
  }
  const bool was_invalid = !row.problem.empty();
  if (edit.replan == "afresh" && !was_absent) skip_replaced(transaction, row, edit);
  auto timing = check_trigger(transaction, row);
  if (const TaskRow& task = *transaction.tasks().get(row.task_id); is_insert && task.is_retiring) {
    row.problem = retiring_problem(task);
    timing.reset();
  }
  if (!timing) {
    if (!edit.replan.empty()) row.progress.next.reset();
  } else if (edit.replan == "afresh" || (was_invalid && !row.progress.next)) {
    plan_afresh(transaction, row, *timing, edit.when);
  } else if (edit.replan == "reshape") {
    replan_in_phase(transaction, row, *timing);
  }

  // It had no due times while it was removed, so it comes back as from a pause.
  if (was_absent && edit.set_state && edit.set_state != TriggerState::removed &&
      row.progress.state == TriggerState::active) {
    row.progress.state = TriggerState::paused;
  }
  if (edit.set_state == TriggerState::paused) pause_trigger(transaction, row);
  if (edit.set_state == TriggerState::active && !is_insert) resume_trigger(transaction, row);
  if (edit.set_state == TriggerState::removed && !was_absent) {
    row.presence = Presence::present;
    remove_trigger(transaction, row);
    row.presence = is_insert ? Presence::removed : presence;
  }
  if (edit.set_next && timing) {
    unspend(transaction, row, *edit.set_next);
    set_next(transaction, row, *timing, edit.set_next);
  }
  row.details->change.who = edit.editor;
  row.details->change.when = edit.when;
  save_unless_cyclic(transaction, row);
}

}  // namespace

void apply_sql_edits(Transaction& transaction, bool watching) {
  std::vector<Edit> edits;
  transaction.db().query(
      "SELECT id, task_id, trigger_id, edited_at, editor, replan, set_state, set_next, was_state, was_next, "
      "was_schedule, was_zone FROM detent_edits ORDER BY id",
      {}, [&](Values row) {
        Edit& e = edits.emplace_back();
        read_cells(row, std::tie(e.id, e.task, e.trigger, e.when, e.editor, e.replan, e.set_state, e.set_next,
                                 e.was_state, e.was_next, e.was_schedule, e.was_zone));
        e.when = watching ? transaction.now() : std::min(e.when, transaction.now());
      });
  transaction.db().query("DELETE FROM detent_edits");

  std::vector<Id> tasks;
  std::map<Id, std::vector<const Edit*>> by_trigger;
  for (const Edit& edit : edits) {
    if (edit.task != 0) tasks.push_back(edit.task);
    if (edit.trigger != 0) by_trigger[edit.trigger].push_back(&edit);
  }
  transaction.tasks().preload(tasks);
  for (const Id id : distinct(tasks)) apply_to_task(transaction, id);

  std::vector<Id> triggers;
  triggers.reserve(by_trigger.size());
  for (const auto& [id, unused] : by_trigger) triggers.push_back(id);
  transaction.triggers().for_each(triggers, [&](TriggerRow& row) {
    const auto& its_edits = by_trigger[row.id];
    for (const Edit* edit : its_edits) {
      transaction.as_of(
          edit->when, [&] { apply_to_trigger(transaction, row, *edit, edit == its_edits.front()); },
          edit->editor);
    }
  });
  cancel_inactive(transaction);
}

}  // namespace detent::store
