#include "check.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "base/utf8.hpp"
#include "store/firing/next_time.hpp"
#include "store/firing/zone_change.hpp"
#include "store/model/encoding.hpp"
#include "store/operations/remove.hpp"

namespace detent::store {
namespace {

std::optional<Id> what_it_follows(Transaction& transaction, const TriggerRow& row, const Schedule& schedule) {
  if (schedule.counts_from_startup()) return follows_startup;
  if (schedule.kind() != Schedule::Kind::after) return std::nullopt;
  const After& after = schedule.after();
  if (after.task == "*") return follows_any_task;
  return transaction.tasks()
      .reserve(after.service.empty() ? row.details->service : after.service, after.task)
      ->id;
}

}  // namespace

Timing compile_trigger(Transaction& transaction, TriggerRow& row, const Schedule& schedule) {
  row.problem.clear();
  if (row.definition.zone.empty()) row.define_zone(Zone::local().name());
  Timing timing = Timing::of(transaction, row, schedule);
  const TaskRow& task = *transaction.tasks().get(row.task_id);
  if (task.is_retiring && !timing.is_one_shot()) throw Conflict(retiring_problem(task));
  validate_encoded_params(task.task, row.params);
  row.start_delay = jitter_offset(task.task.service, row.name, row.definition.jitter);
  record_zones(transaction);
  row.details->follows = what_it_follows(transaction, row, timing.schedule);
  return timing;
}

std::optional<Timing> check_trigger(Transaction& transaction, TriggerRow& row) {
  row.details->follows.reset();
  try {
    validate_name("trigger", row.name);
    Params params;
    decode_params("params", row.params, params);
    validate_params("parameter", params);
    return compile_trigger(transaction, row, Timing::schedule_of(transaction, row));
  } catch (const InvalidInput& error) {
    row.problem = as_text(error.what());
    return std::nullopt;
  }
}

void recheck(Transaction& transaction, TriggerRow& row) {
  const bool was_invalid = !row.problem.empty();
  const auto timing = check_trigger(transaction, row);
  if (!timing || !was_invalid) return;
  if (!row.progress.next) plan_afresh(transaction, row, *timing, transaction.now());
  save_unless_cyclic(transaction, row);
}

void recheck_triggers_of(Transaction& transaction, Id task) {
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE problem IS NOT NULL AND task_id = ?1 ORDER BY id", {task});
  transaction.triggers().for_each(ids, [&](TriggerRow& row) { recheck(transaction, row); });
}

void validate_triggers_params(Transaction& transaction, std::span<const Id> tasks) {
  transaction.tasks().preload(std::vector(std::from_range, tasks));
  transaction.db().for_ids(
      "SELECT task_id, name, params FROM detent_triggers "
      "WHERE presence = 'present' AND problem IS NULL AND params IS NOT NULL AND task_id",
      distinct({std::from_range, tasks}), [&](Values row) {
        const Task& task = transaction.tasks().get(row[0].integer())->task;
        try {
          validate_encoded_params(task, row[2].text());
        } catch (const InvalidInput& error) {
          throw InvalidInput(
              fmt::format("task '{}', with trigger '{}': {}", task.name, row[1].text(), error.what()));
        }
      });
}

void save_unless_cyclic(Transaction& transaction, TriggerRow& row) {
  transaction.triggers().save(row);
  if (row.details->follows <= 0) return;
  // A cycle through it needs something that follows its task. The search reads every follower.
  if (!transaction.db().integer("SELECT id FROM detent_triggers WHERE follows = ?1 LIMIT 1", {row.task_id}))
    return;
  if (const auto cycle = find_stored_cycle(transaction, {row.task_id})) {
    row.problem = *cycle;
    row.details->follows.reset();
    transaction.triggers().save(row);
  }
}

std::optional<std::string> find_stored_cycle(Transaction& transaction, std::vector<Id> tasks) {
  std::vector<Trigger> followers;
  std::unordered_set<Id> reached(std::from_range, tasks);
  while (!tasks.empty()) {
    transaction.db().for_ids(
        "SELECT d.service, k.name, d.schedule, k.id FROM detent_triggers d JOIN detent_tasks k ON k.id = "
        "d.task_id "
        "WHERE d.presence = 'present' AND follows",
        distinct(std::exchange(tasks, {})), [&](Values row) {
          Trigger& trigger = followers.emplace_back();
          const Id task =
              read_cells(row, std::tie(trigger.service, trigger.task, trigger.schedule))[0].integer();
          if (reached.insert(task).second) tasks.push_back(task);
        });
  }
  const auto cycle = find_cycle(followers);
  return cycle ? std::optional("tasks would start each other without end: " + cycle->path) : std::nullopt;
}

}  // namespace detent::store
