#include "put.hpp"

#include <fmt/format.h>

#include <future>
#include <ranges>

#include "base/machine.hpp"
#include "base/utf8.hpp"
#include "check.hpp"
#include "store/firing/next_time.hpp"
#include "store/operations/pause.hpp"
#include "store/operations/scope.hpp"

namespace detent::store {
namespace {

/// Decides whether a put writes. `is_current` says that the stored definition is already the given one.
bool must_write(Put put, std::string_view what, std::string_view name, bool is_current, bool was_given) {
  if (put == Put::add && !is_current && !was_given) {
    throw Conflict(
        fmt::format("a different {} called '{}' exists; replace it or choose another name", what, name));
  }
  return put == Put::declare || (put == Put::offer && !was_given) ||
         ((put == Put::replace || put == Put::replan) && !is_current);
}

/// Notes who owns a task's or a trigger's definition after a put, and what was last given for it.
void note_source(auto& row, Put put, bool was_there, Fingerprint given) {
  if (put == Put::declare) row.origin = Origin::declared;
  if (row.origin == Origin::dropped) row.origin = Origin::added;
  const bool is_edit = (put == Put::replace || put == Put::replan) && was_there;
  if (put == Put::declare || (!is_edit && row.origin == Origin::added)) row.fingerprint = given;
}

/// Runs `action`, and puts the trigger's name before any InvalidInput that it throws.
void naming_trigger(const Placed& placed, const auto& action) {
  try {
    action();
  } catch (const Conflict&) {
    throw;
  } catch (const NotFound&) {
    throw;
  } catch (const InvalidInput& error) {
    throw InvalidInput(as_text(fmt::format("trigger '{:.255}': {}", *placed.name, error.what())));
  }
}

/// The part of putting a trigger that needs no store.
struct Prepared {
  Fingerprint fingerprint;
  Schedule schedule;
  std::vector<Cell> cells;
};

std::vector<Prepared> prepare(std::span<const Placed> chunk) {
  std::vector<Prepared> prepared;
  prepared.reserve(chunk.size());
  const Trigger* last = nullptr;
  for (const Placed& placed : chunk) {
    const Trigger& trigger = *placed.trigger;
    naming_trigger(placed, [&] {
      validate_except_schedule(trigger);
      if (trigger.name.empty()) validate_name("trigger", *placed.name);
      const bool is_like_last = last != nullptr && last->schedule == trigger.schedule;
      prepared.push_back({fingerprint(trigger),
                          is_like_last ? prepared.back().schedule : Schedule::parse(trigger.schedule),
                          cells_of(trigger)});
    });
    last = &trigger;
  }
  return prepared;
}

class TriggerWriter {
 public:
  TriggerWriter(Transaction& transaction, Put put, ChangeCount& count)
      : transaction_(transaction), put_(put), count_(count) {}

  void put_chunk(std::span<const Placed> chunk, std::vector<Prepared> prepared) {
    find_tasks(chunk);
    find_existing(chunk);
    for (auto [placed, ready] : std::views::zip(chunk, prepared)) {
      naming_trigger(placed, [&] { put_one(placed, ready); });
    }
  }

  /// Gives an existing or new row the definition, and plans it as far as its timing has changed.
  void write(TriggerRow& row, const Trigger& trigger, Prepared& prepared, bool is_new) {
    const bool afresh = is_new || !row.problem.empty() || starts_from_now(row) ||
                        effect_of_edit(row.definition, trigger) == EditEffect::starts_over;
    const bool was_absent = row.presence != Presence::present;
    if (afresh && !is_new && !was_absent && row.problem.empty()) {
      skip_overdue(transaction_, row, rule::changed);
    }
    move_to_task(row, trigger.task);
    const Trigger old = std::move(row.definition);
    row.define(trigger, std::move(prepared.cells));
    row.presence = Presence::present;
    const Timing timing = compile_trigger(transaction_, row, prepared.schedule);
    if (row.details->follows > 0) followed_.push_back({*row.details->follows, row.task_id});

    const auto planned = row.progress.next;
    if (afresh) {
      plan_afresh(transaction_, row, timing, transaction_.now(),
                  put_ == Put::declare || put_ == Put::offer ? PastTime::is_stale : PastTime::runs);
    } else {
      if (was_absent && row.progress.state == TriggerState::active) go_on_from_now(transaction_, row);
      if (effect_of_edit(old, row.definition) == EditEffect::keeps_phase)
        replan_in_phase(transaction_, row, timing);
    }
    if (!is_new && (afresh || planned != row.progress.next))
      transaction_.effects().revocations.retimed_triggers.push_back(row.id);
    row.details->change = transaction_.stamp(is_new || was_absent ? "added" : "changed");
    transaction_.triggers().save(row);
  }

  void check_followers() {
    if (followed_.empty()) return;
    std::vector<Id> tasks;
    tasks.reserve(followed_.size());
    for (const Following& one : followed_) tasks.push_back(one.follower);
    if (const auto cycle = find_stored_cycle(transaction_, std::move(tasks))) throw InvalidInput(*cycle);
    // Another service may declare its tasks later; a missing task of the trigger's own is a slip.
    for (const Following& one : followed_) {
      const TaskPtr followed = transaction_.tasks().get(one.followed);
      const std::string& service = followed->task.service;
      if (service == transaction_.tasks().get(one.follower)->task.service)
        require_task(transaction_, service, followed->task.name);
    }
  }

 private:
  /// The tasks at either end of an `after` trigger.
  struct Following {
    Id followed;
    Id follower;
  };

  bool starts_from_now(const TriggerRow& row) {
    const auto timing = put_ == Put::replan ? Timing::if_valid(transaction_, row) : std::nullopt;
    return timing && timing->is_one_shot() && timing->schedule.kind() != Schedule::Kind::at;
  }

  void find_tasks(std::span<const Placed> chunk) {
    std::vector<TaskTable::ServiceAndName> tasks;
    for (const Placed& placed : chunk) {
      const TaskTable::ServiceAndName task(*placed.service, placed.trigger->task);
      if (tasks.empty() || tasks.back() != task) tasks.push_back(task);
    }
    transaction_.tasks().preload(tasks);
  }

  void find_existing(std::span<const Placed> chunk) {
    std::vector<Value> names;
    names.reserve(chunk.size());
    for (const Placed& placed : chunk) names.emplace_back(*placed.name);
    std::vector<Id> ids;
    existing_.clear();
    transaction_.db().run_for_keys(
        "SELECT service, name, id FROM detent_triggers WHERE name", {}, names, [&](Values row) {
          ids.push_back(existing_[path_of(row[0].text(), row[1].text())] = row[2].integer());
        });
    transaction_.triggers().preload(std::move(ids), TriggerTable::Details::with);
  }

  void put_one(const Placed& placed, Prepared& prepared) {
    const Trigger& given = *placed.trigger;
    const Fingerprint print = prepared.fingerprint;
    Id& id = existing_[path_of(*placed.service, *placed.name)];
    TriggerRow& row = id == 0 ? transaction_.triggers().create() : *transaction_.triggers().get(id);
    const bool is_there = id != 0 && row.presence == Presence::present;
    // What comes back to a declaration has its state back. What is added again starts over.
    const bool is_new = id == 0 || (!is_there && put_ != Put::declare);
    id = row.id;

    if (is_there) {
      Trigger edit = given;
      edit.name = row.name;
      edit.service = row.details->service;
      if (edit.zone.empty() && put_ != Put::declare) {
        edit.zone = row.definition.zone;
        prepared.cells = cells_of(edit);
      }
      const bool is_current = row.problem.empty() && !starts_from_now(row) &&
                              edit == row.whole_definition(*transaction_.tasks().get(row.task_id));
      if (!must_write(put_, "trigger", row.name, is_current, row.details->fingerprint == print)) {
        ++count_.unchanged;
        return;
      }
      write(row, edit, prepared, false);
    } else {
      row.name = *placed.name;
      row.details->service = *placed.service;
      if (is_new) row.progress.state = TriggerState::active;
      write(row, given, prepared, is_new);
    }
    ++(is_there ? count_.changed : count_.added);

    note_source(*row.details, put_, is_there, print);
    if (put_ == Put::declare && given.name.empty()) row.details->origin = Origin::unnamed;
    transaction_.triggers().save(row);
  }

  void move_to_task(TriggerRow& row, const std::string& name) {
    const TaskPtr found = require_task(transaction_, row.details->service, name);
    const Id task = found->id;
    const bool is_new_work = row.task_id != task || row.presence != Presence::present || !row.progress.next;
    if (found->is_retiring && is_new_work) require_runnable(*found);
    if (row.task_id != 0 && row.task_id != task) {
      TaskRow former = *transaction_.tasks().get(row.task_id);
      former.lost_a_trigger = true;
      transaction_.tasks().save_state(std::move(former));
    }
    row.task_id = task;
  }

  Transaction& transaction_;
  Put put_;
  ChangeCount& count_;
  std::unordered_map<std::string, Id> existing_;
  std::vector<Following> followed_;
};

/// Adds the task to `arrivals` if it was not there, and to `commands` as `put_tasks` returns it.
void put_task(Transaction& transaction, const Task& task, Put put, ChangeCount& count,
              std::vector<Id>& arrivals, std::vector<Id>& commands) {
  const Fingerprint print = fingerprint(task);
  const TaskPtr old = transaction.tasks().find(task.service, task.name);
  const bool is_there = old && old->presence == Presence::present && !old->is_retiring;
  if (is_there && !must_write(put, "task", task.name, old->problem.empty() && fingerprint(old->task) == print,
                              old->fingerprint == print)) {
    ++count.unchanged;
    return;
  }
  TaskRow row = old ? *old : TaskRow();
  note_source(row, put, is_there, print);
  row.is_retiring = false;
  row.task = task;
  row.presence = Presence::present;
  row.problem.clear();
  row.declared_on = host_name();
  row.change = transaction.stamp(is_there ? "changed" : "added");
  const Id id = transaction.tasks().save(std::move(row))->id;
  if (old && !old->problem.empty()) transaction.feed().announce(Topic::all_of_task, id);
  if (!is_there) arrivals.push_back(id);
  const bool has_new_variables = old && (old->task.command.empty() != task.command.empty() ||
                                         old->task.params != task.params || old->task.env != task.env);
  if (has_new_variables && !task.command.empty()) commands.push_back(id);
  if (has_new_variables || (old && !is_there)) recheck_triggers_of(transaction, id);
  ++(is_there ? count.changed : count.added);
}

}  // namespace

std::vector<Id> put_tasks(Transaction& transaction, std::span<const Task> tasks, Put put,
                          ChangeCount& count) {
  std::vector<TaskTable::ServiceAndName> names;
  names.reserve(tasks.size());
  for (const Task& task : tasks) {
    validate(task);
    names.emplace_back(task.service, task.name);
  }
  transaction.tasks().preload(names);
  std::vector<Id> arrivals;
  std::vector<Id> commands;
  for (const Task& task : tasks) put_task(transaction, task, put, count, arrivals, commands);
  apply_holds(transaction, arrivals, put == Put::declare);
  return commands;
}

void put_triggers(Transaction& transaction, std::span<const Placed> triggers, Put put, ChangeCount& count) {
  TriggerWriter writer(transaction, put, count);
  const auto front = [&] { return triggers.first(std::min(chunk_rows, triggers.size())); };
  // Each chunk is prepared on another thread while the one before it is stored.
  for (auto prepared = std::async(std::launch::deferred, prepare, front()); !triggers.empty();) {
    const auto chunk = front();
    auto ready = prepared.get();
    triggers = triggers.subspan(chunk.size());
    if (!triggers.empty()) prepared = std::async(std::launch::async, prepare, front());
    transaction.triggers().release();
    writer.put_chunk(chunk, std::move(ready));
  }
  writer.check_followers();
}

ChangeCount put_all(Transaction& transaction, std::span<const Trigger> triggers, std::span<const Task> tasks,
                    Put put) {
  ChangeCount count;
  const std::vector<Id> commands = put_tasks(transaction, tasks, put, count);
  std::vector<Placed> placed;
  placed.reserve(triggers.size());
  for (const Trigger& trigger : triggers) {
    placed.push_back({&trigger, &trigger.service, trigger.name.empty() ? &trigger.task : &trigger.name});
  }
  put_triggers(transaction, placed, put, count);
  validate_triggers_params(transaction, commands);
  return count;
}

ChangeCount reschedule(Transaction& transaction, const Target& target, std::string_view schedule,
                       std::string_view zone) {
  const TriggerRow& row = resolve_trigger(transaction, target);
  if (row.presence != Presence::present)
    throw Conflict(fmt::format("trigger '{}' has been removed", row.name));
  Trigger trigger = row.whole_definition(*transaction.tasks().get(row.task_id));
  trigger.schedule = schedule;
  if (!zone.empty()) trigger.zone = zone;
  return put_all(transaction, {&trigger, 1}, {}, Put::replan);
}

}  // namespace detent::store
