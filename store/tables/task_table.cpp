#include "task_table.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "field_cells.hpp"

namespace detent::store {
namespace {

const Table& tasks_table() {
  static const Table table(
      "detent_tasks",
      "id, presence, origin, fingerprint, declared_on, problem, paused_at, lost_a_trigger, "
      "change, changed_by, changed_at, retiring, service, name, " +
          field_column_list<Task>());
  return table;
}

auto state_cells(auto& row) {
  return std::tie(row.id, row.presence, row.origin, row.fingerprint, row.declared_on, row.problem,
                  row.paused_at, row.lost_a_trigger, row.change.what, row.change.who, row.change.when,
                  row.is_retiring);
}

void note_absence(TaskRow& row) {
  if (row.presence != Presence::present) row.problem = fmt::format("there is no task '{}'", row.task.name);
}

/// Text that cannot be understood becomes the `problem`.
TaskRow read_task(Values values) {
  TaskRow row;
  const Value* cell =
      read_cells(read_cells(values, state_cells(row)), std::tie(row.task.service, row.task.name)).data();
  std::string flaw;
  for (const Field<Task>& field : fields<Task>()) read_field(field, *cell++, row.task, flaw);
  try {
    if (flaw.empty() && row.presence == Presence::present) validate(row.task);
  } catch (const InvalidInput& error) {
    flaw = error.what();
  }
  if (!flaw.empty()) row.problem = as_text(fmt::format("task '{}': {}", row.task.name, flaw));
  note_absence(row);
  return row;
}

}  // namespace

std::string path_of(std::string_view service, std::string_view name) {
  return std::string(service).append("/").append(name);
}

const TaskPtr& TaskTable::get(Id id) {
  auto found = cache_.find(id);
  if (found != cache_.end()) return found->second;
  preload(std::vector{id});
  found = cache_.find(id);
  if (found == cache_.end()) throw StoreError(fmt::format("the database is damaged (task {} is gone)", id));
  return found->second;
}

TaskPtr TaskTable::find(std::string_view service, std::string_view name) {
  const std::string path = path_of(service, name);
  if (!ids_.contains(path)) preload(std::array{ServiceAndName(service, name)});
  const Id id = ids_[path];
  return id != 0 ? get(id) : nullptr;
}

TaskPtr TaskTable::reserve(std::string_view service, std::string_view name) {
  if (TaskPtr found = find(service, name)) return found;
  return save(TaskRow{.task = {.service = std::string(service), .name = std::string(name)}});
}

void TaskTable::preload(std::vector<Id> ids) {
  static const std::string select = tasks_table().select("WHERE id");
  std::erase_if(ids, [&](Id id) { return cache_.contains(id); });
  connection_.for_ids(select, distinct(std::move(ids)), [&](Values row) {
    cache_[row[0].integer()] = std::make_shared<TaskRow>(read_task(row));
  });
}

void TaskTable::preload(std::span<const ServiceAndName> names) {
  std::map<std::string_view, std::vector<Value>> unknown;
  for (const auto& [service, name] : names) {
    if (ids_.try_emplace(path_of(service, name)).second) unknown[service].emplace_back(name);
  }
  std::vector<Id> ids;
  for (const auto& [service, its_names] : unknown) {
    connection_.run_for_keys("SELECT service, name, id FROM detent_tasks WHERE service = ?1 AND name",
                             std::array{Value(service)}, its_names, [&](Values row) {
                               ids.push_back(ids_[path_of(row[0].text(), row[1].text())] = row[2].integer());
                             });
  }
  preload(std::move(ids));
}

TaskPtr TaskTable::save(TaskRow row) {
  const bool is_new = row.id == 0;
  if (is_new) ids_[path_of(row.task.service, row.task.name)] = row.id = ++counters_.task;
  TaskPtr kept = keep(std::move(row));
  const std::vector<Cell> definition = cells_of(kept->task);
  std::vector<Value> cells;
  append_cells(cells, std::tuple_cat(state_cells(*kept), std::tie(kept->task.service, kept->task.name)));
  for (const Cell& cell : definition) cells.push_back(cell.value());
  is_new ? connection_.insert(tasks_table(), cells) : connection_.overwrite(tasks_table(), cells);
  return kept;
}

void TaskTable::save_state(TaskRow row) {
  const TaskPtr kept = keep(std::move(row));
  std::vector<Value> cells;
  append_cells(cells, state_cells(*kept));
  static const std::string update = [&] {
    std::vector<std::string> assignments;
    for (std::size_t index = 1; index < cells.size(); ++index)
      assignments.push_back(fmt::format("{} = ?{}", tasks_table().columns[index], index + 1));
    return fmt::format("UPDATE detent_tasks SET {} WHERE id = ?1", fmt::join(assignments, ", "));
  }();
  connection_.run(update, cells, {});
}

TaskPtr TaskTable::keep(TaskRow row) {
  note_absence(row);
  has_changed_ = true;
  feed_.announce(Topic::task, row.id);
  TaskPtr& cached = cache_[row.id];
  return cached = std::make_shared<TaskRow>(std::move(row));
}

}  // namespace detent::store
