#include "listings.hpp"

#include <fmt/format.h>

#include "store/cluster/recovery.hpp"
#include "store/firing/takeover.hpp"
#include "store/firing/timing.hpp"
#include "store/operations/scope.hpp"
#include "store/schema/shown.hpp"
#include "trigger_search.hpp"

namespace detent::store {

std::vector<TaskInfo> list_tasks(Transaction& transaction, const Target& target, std::int64_t skip,
                                 std::int64_t limit) {
  const Coverage coverage(transaction);
  std::vector<TaskInfo> tasks;
  for (const TaskPtr& row : tasks_in(transaction, resolve(transaction, target), skip, limit)) {
    tasks.push_back({row->task, row->paused_at.has_value(), row->origin == Origin::declared,
                     coverage.problem(*row), row->change, row->is_retiring});
  }
  return tasks;
}

std::vector<TriggerInfo> list_triggers(Transaction& transaction, const TriggerQuery& query) {
  const Coverage coverage(transaction);
  const std::vector<Id> ids = find_triggers(transaction, query, coverage);
  std::unordered_map<Id, TriggerInfo> found;
  transaction.db().for_ids(
      fmt::format("SELECT d.id, {}, {}, {} FROM {} WHERE d.id", shown::state, shown::next_time,
                  shown::last_status, shown::from),
      distinct(ids), [&](Values row) {
        TriggerInfo& info = found[row[0].integer()];
        read_cells(row, std::tie(info.cursor, info.state, info.next_fire_time, info.last_status));
      });

  std::vector<TriggerInfo> triggers;
  triggers.reserve(ids.size());
  transaction.triggers().for_each(ids, [&](const TriggerRow& row) {
    const TaskRow& task = *transaction.tasks().get(row.task_id);
    TriggerInfo& info = triggers.emplace_back(std::move(found[row.id]));
    info.trigger = row.whole_definition(task);
    info.anchor = row.anchor;
    info.prev_fire_time = row.progress.prev;
    info.fire_count = row.progress.fire_count;
    info.misfire_count = row.progress.misfire_count;
    info.declared = row.details->origin == Origin::declared || row.details->origin == Origin::unnamed;
    if (info.state == TriggerState::active || info.state == TriggerState::invalid) {
      info.problem = row.problem.empty() ? coverage.problem(task) : row.problem;
    }
    if (info.state == TriggerState::paused && row.progress.next && is_one_shot(transaction, row))
      info.held_time = *row.progress.next + row.start_delay;
    const bool paused_with_task =
        task.paused_at && row.progress.state == TriggerState::active && info.state == TriggerState::paused;
    info.change = paused_with_task ? task.change : row.details->change;
  });
  return triggers;
}

std::vector<ServiceInfo> list_services(Transaction& transaction) {
  std::vector<ServiceInfo> services;
  auto problems = file_problems(transaction);
  transaction.db().query(R"(
SELECT a.name, file, load_error
FROM (SELECT service AS name FROM detent_tasks WHERE presence = 'present' UNION SELECT name FROM detent_services) a
LEFT JOIN detent_services s ON s.name = a.name ORDER BY a.name)",
                         {}, [&](Values row) {
                           ServiceInfo& service = services.emplace_back();
                           read_cells(row, std::tie(service.name, service.file, service.load_error));
                           service.problems = std::move(problems[service.name]);
                         });
  return services;
}

std::vector<NodeInfo> list_nodes(Transaction& transaction) {
  const std::vector<NodeRow> living = living_nodes(transaction);
  std::vector<NodeInfo> nodes;
  for (const NodeRow& node : notable_nodes(transaction)) {
    NodeInfo& info = nodes.emplace_back(node.info);
    if (std::ranges::contains(living, node.id, &NodeRow::id)) {
      info.running =
          transaction.db()
              .integer("SELECT count(*) FROM detent_live WHERE node = ?1 AND started_at IS NOT NULL",
                       {node.id})
              .value_or(0);
    } else if (info.state != NodeInfo::State::stopped) {
      info.state = NodeInfo::State::dead;
      const Duration silence = heartbeat_time(transaction) - info.last_seen;
      if (fate_of(transaction.session().database, node, silence) != Fate::out_of_touch) continue;
      for (const RunRow& claim : claims_of(transaction, node.id)) {
        const Duration kept_for = slot_kept_for(claim, info.last_seen);
        const Task& task = transaction.tasks().get(claim.task_id)->task;
        if (kept_for > silence)
          info.awaited.push_back({claim.run_id(), task.service, task.name, info.last_seen + kept_for});
      }
      info.running = std::ssize(info.awaited);
    }
  }
  return nodes;
}

}  // namespace detent::store
