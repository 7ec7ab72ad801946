#include "scope.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>
#include <set>

#include "base/utf8.hpp"

namespace detent::store {
namespace {

struct Match {
  bool is_task = false;
  Id id = 0;
  std::string service;
  Presence presence = Presence::present;
};

void add_texts(std::vector<std::string>& texts, Transaction& transaction, std::string_view sql,
               std::initializer_list<Value> params = {}) {
  transaction.db().query(sql, params, [&](Values row) { texts.emplace_back(row[0].text()); });
}

/// Of a million triggers, it tries the oldest and the name's neighbours.
std::string nearest_name(Transaction& transaction, const std::string& name, Target::Kind kind) {
  std::vector<std::string> names;
  if (kind != Target::Kind::trigger) {
    add_texts(names, transaction, "SELECT name FROM detent_tasks WHERE presence = 'present' LIMIT 5000");
  }
  if (kind != Target::Kind::task) {
    add_texts(names, transaction, "SELECT name FROM detent_triggers ORDER BY id LIMIT 2000");
    add_texts(names, transaction, "SELECT name FROM detent_triggers WHERE name > ?1 ORDER BY name LIMIT 100",
              {name});
    add_texts(names, transaction,
              "SELECT name FROM detent_triggers WHERE name < ?1 ORDER BY name DESC LIMIT 100", {name});
  }
  std::erase(names, name);
  return suggestion(name, names);
}

void require_service(Transaction& transaction, const std::string& service) {
  std::vector<std::string> services;
  add_texts(services, transaction, "SELECT service FROM detent_tasks UNION SELECT name FROM detent_services");
  if (std::ranges::contains(services, service)) return;
  throw NotFound(fmt::format("there is no service '{}'{}", service, suggestion(service, services)));
}

std::vector<Match> find_matches(Transaction& transaction, const Target& target) {
  std::vector<Match> matches;
  // A task that was only ever referred to has had no change.
  transaction.db().query(
      "SELECT 0, id, service, presence FROM detent_triggers WHERE name = ?1 UNION ALL "
      "SELECT 1, id, service, presence FROM detent_tasks WHERE name = ?1 AND change IS NOT NULL",
      {target.name}, [&](Values row) {
        Match& match = matches.emplace_back();
        read_cells(row, std::tie(match.is_task, match.id, match.service, match.presence));
      });
  std::erase_if(matches, [&](const Match& match) {
    return (!target.service.empty() && match.service != target.service) ||
           target.kind == (match.is_task ? Target::Kind::trigger : Target::Kind::task);
  });
  const auto is_gone = [](const Match& match) { return match.presence != Presence::present; };
  if (!std::ranges::all_of(matches, is_gone)) std::erase_if(matches, is_gone);
  std::ranges::sort(matches, {}, &Match::is_task);
  return matches;
}

}  // namespace

Scope resolve(Transaction& transaction, const Target& target, Prefer prefer) {
  if (!is_text(target.service) || !is_text(target.name)) throw NotFound("a name must be UTF-8 text");
  if (target.name.empty()) {
    if (!target.service.empty()) require_service(transaction, target.service);
    return {target.service};
  }
  const std::vector<Match> matches = find_matches(transaction, target);
  if (matches.empty()) {
    if (!target.service.empty()) require_service(transaction, target.service);
    constexpr std::array kinds{"trigger or task", "trigger", "task"};
    throw NotFound(fmt::format("there is no {} '{}{}{}'{}", kinds.at(static_cast<std::size_t>(target.kind)),
                               target.service, target.service.empty() ? "" : "/", target.name,
                               nearest_name(transaction, target.name, target.kind)));
  }
  std::set<std::string> paths;
  for (const Match& match : matches) paths.insert(match.service + "/" + target.name);
  if (paths.size() > 1) {
    throw InvalidInput(
        fmt::format("'{}' is in several services; say which: {}", target.name, fmt::join(paths, ", ")));
  }
  const Match& first = matches.front();
  if (first.is_task) return {first.service, transaction.tasks().get(first.id)};
  const TaskPtr& task = transaction.tasks().get(transaction.triggers().get(first.id)->task_id);
  const bool means_task = prefer != Prefer::trigger && matches.size() == 2 && matches[1].id == task->id &&
                          (prefer == Prefer::task_always || triggers_of(transaction, task->id, 2).size() > 1);
  return {first.service, task, means_task ? 0 : first.id};
}

Target resolved(const Target& target, const Scope& scope) {
  if (!scope.task) return target;
  return {scope.service, target.name, scope.trigger != 0 ? Target::Kind::trigger : Target::Kind::task};
}

TriggerRow& resolve_trigger(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target, Prefer::trigger);
  if (!scope.task) throw InvalidInput("name one trigger");
  if (scope.trigger != 0) return *transaction.triggers().get(scope.trigger, TriggerTable::Details::with);
  const auto ids = triggers_of(transaction, scope.task->id, 10);
  if (ids.size() == 1) return *transaction.triggers().get(ids.front(), TriggerTable::Details::with);
  if (ids.empty()) throw NotFound(fmt::format("task '{}' has no trigger", target.name));
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const Id id : ids) names.push_back(transaction.triggers().get(id)->name);
  throw InvalidInput(fmt::format("task '{}' has several triggers; name one, such as {}", target.name,
                                 fmt::join(names, ", ")));
}

std::vector<TaskPtr> tasks_in(Transaction& transaction, const Scope& scope, std::int64_t skip,
                              std::int64_t limit) {
  if (scope.task) return std::vector<TaskPtr>(skip == 0 && limit > 0 ? 1 : 0, scope.task);
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_tasks WHERE presence = 'present' AND service = coalesce(?1, service) "
      "ORDER BY id LIMIT ?2 OFFSET ?3",
      {scope.service, limit, skip});
  transaction.tasks().preload(ids);
  std::vector<TaskPtr> tasks;
  tasks.reserve(ids.size());
  for (const Id id : ids) tasks.push_back(transaction.tasks().get(id));
  return tasks;
}

std::vector<Id> triggers_of(Transaction& transaction, Id task, std::int64_t limit) {
  return transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE task_id = ?1 AND presence = 'present' ORDER BY id LIMIT ?2",
      {task, limit});
}

void require_runnable(const TaskRow& task) {
  if (!task.problem.empty()) throw Conflict(task.problem);
  if (task.is_retiring)
    throw Conflict(fmt::format("task '{}' has been dropped, and takes no new work", task.task.name));
}

TaskPtr require_task(Transaction& transaction, const std::string& service, const std::string& name) {
  TaskPtr task = transaction.tasks().find(service, name);
  if (task && task->presence == Presence::present) return task;
  throw NotFound(fmt::format("there is no task '{}' in service '{}'{}", name, service,
                             nearest_name(transaction, name, Target::Kind::task)));
}

}  // namespace detent::store
