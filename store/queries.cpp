#include "queries.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>

#include "define.hpp"
#include "encoding.hpp"
#include "nodes.hpp"
#include "scope.hpp"
#include "sql/schema.hpp"

namespace detent::store {
namespace {

/// A LIKE pattern, with `\` as its escape, for text that holds `part`.
std::string containing(std::string_view part) {
  std::string pattern = "%";
  for (const char letter : lower(as_text(part))) {
    if (letter == '%' || letter == '_' || letter == '\\') pattern += '\\';
    pattern += letter;
  }
  return pattern + "%";
}

/// Finds the triggers that answer one query.
class TriggerSearch {
 public:
  TriggerSearch(Transaction& transaction, const TriggerQuery& query, const Coverage& coverage)
      : transaction_(transaction),
        query_(query),
        coverage_(coverage),
        scope_(resolve(transaction, query.target)),
        pattern_(containing(query.search)) {
    where_ = fmt::format("d.presence <> 'deleted' AND d.id > {}", param(query.after));
    if (scope_.trigger != 0) {
      where_ += " AND d.id = " + param(scope_.trigger);
    } else if (scope_.task) {
      where_ += " AND d.task_id = " + param(scope_.task->id);
    } else if (!scope_.service.empty()) {
      where_ += " AND d.service = " + param(scope_.service);
    }
    if (!query.states.empty()) {
      std::vector<std::string_view> names;
      for (const TriggerState state : std::set(query.states.begin(), query.states.end()))
        names.push_back(to_string(state));
      where_ += fmt::format(" AND {} IN ('{}')", shown::state, fmt::join(names, "', '"));
    }
    if (!query.search.empty()) {
      where_ +=
          fmt::format(R"( AND (lower(d.name) LIKE {0} ESCAPE '\' OR )"
                      R"(d.task_id IN (SELECT id FROM detent_tasks WHERE lower(name) LIKE {0} ESCAPE '\')))",
                      param(pattern_));
    }
  }

  std::vector<Id> run() {
    if (query_.troubled) return troubled();
    if (!query_.soonest_first) return select("ORDER BY d.id");
    const std::string in_order = fmt::format("AND {} IS NOT NULL ORDER BY p.next_at, d.id", shown::next_time);
    if (!scope_.task && query_.limit <= 10'000) {
      // Mostly the answer is among the first few times, which the narrow table gives without a join.
      auto ids =
          select(fmt::format("AND d.id IN (SELECT id FROM detent_progress WHERE next_at IS NOT NULL AND "
                             "state = 'active' ORDER BY next_at, id LIMIT ?{}) {}",
                             params_.size() + 1, in_order),
                 query_.limit + 1000);
      if (std::ssize(ids) == query_.limit) return ids;
    }
    return select(in_order);
  }

 private:
  std::string param(const Value& value) {
    params_.push_back(value);
    return fmt::format("?{}", params_.size());
  }

  std::vector<Id> select(std::string_view rest, std::optional<Id> extra = std::nullopt) {
    std::vector<Value> params = params_;
    if (extra) params.emplace_back(*extra);
    params.emplace_back(query_.limit);
    std::vector<Id> ids;
    transaction_.db().run(
        fmt::format("SELECT d.id FROM {} WHERE {} {} LIMIT ?{}", shown::from, where_, rest, params.size()),
        params, [&](Values row) { ids.push_back(row[0].integer()); });
    return ids;
  }

  /// Each kind of trouble has an index, so it is found without a look at the untroubled.
  std::vector<Id> troubled() {
    where_ += " AND d.presence = 'present'";
    std::vector<Id> ids = select("AND d.problem IS NOT NULL ORDER BY d.id");
    const auto add = [&](const std::vector<Id>& more) { ids.insert(ids.end(), more.begin(), more.end()); };
    add(select(fmt::format(
        "AND d.id IN (SELECT trigger_id FROM detent_past WHERE status <> 'succeeded' AND status IN {0}) "
        "AND {1} IN {0} ORDER BY d.id",
        "('failed', 'timed_out', 'interrupted')", shown::last_status)));
    for (const Id task : transaction_.db().integers("SELECT id FROM detent_tasks ORDER BY id")) {
      if (coverage_.problem(*transaction_.task(task)).empty()) continue;
      add(select(fmt::format("AND d.task_id = ?{} AND p.state = 'active' ORDER BY d.id", params_.size() + 1),
                 task));
    }
    ids = distinct(std::move(ids));
    ids.resize(std::min(ids.size(), static_cast<std::size_t>(query_.limit)));
    return ids;
  }

  Transaction& transaction_;
  const TriggerQuery& query_;
  const Coverage& coverage_;
  Scope scope_;
  std::string pattern_;
  std::string where_;
  std::vector<Value> params_;
};

}  // namespace

std::vector<TaskInfo> list_tasks(Transaction& transaction, const Target& target) {
  const Coverage coverage(transaction);
  std::vector<TaskInfo> tasks;
  for (const TaskPtr& row : tasks_in(transaction, resolve(transaction, target))) {
    tasks.push_back({row->task, row->paused_at.has_value(), row->origin == Origin::declared,
                     coverage.problem(*row), row->change});
  }
  return tasks;
}

std::vector<TriggerInfo> list_triggers(Transaction& transaction, const TriggerQuery& query) {
  const Coverage coverage(transaction);
  const std::vector<Id> ids = TriggerSearch(transaction, query, coverage).run();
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
  for_each_trigger(transaction, ids, [&](const TriggerRow& row) {
    const TaskRow& task = *transaction.task(row.task_id);
    TriggerInfo& info = triggers.emplace_back(std::move(found[row.id]));
    info.trigger = definition_of(row, task);
    info.anchor = row.anchor;
    info.prev_fire_time = row.progress.prev;
    info.fire_count = row.progress.fire_count;
    info.misfire_count = row.progress.misfire_count;
    info.declared = row.details->origin == Origin::declared || row.details->origin == Origin::unnamed;
    if (info.state == TriggerState::active || info.state == TriggerState::invalid) {
      info.problem = row.problem.empty() ? coverage.problem(task) : row.problem;
    }
    const bool paused_with_task =
        task.paused_at && row.progress.state == TriggerState::active && info.state == TriggerState::paused;
    info.change = paused_with_task ? task.change : row.details->change;
  });
  return triggers;
}

std::vector<NamedCalendar> list_calendars(Transaction& transaction, std::string_view service) {
  std::vector<NamedCalendar> calendars;
  transaction.db().query(
      "SELECT service, name, rules FROM detent_calendars WHERE service = coalesce(?1, service) ORDER BY "
      "service, name",
      {service}, [&](Values row) {
        NamedCalendar& calendar = calendars.emplace_back();
        read_cells(row, std::tie(calendar.service, calendar.name, calendar.rules));
      });
  return calendars;
}

std::vector<ServiceInfo> list_services(Transaction& transaction) {
  std::vector<ServiceInfo> services;
  transaction.db().query(R"(
SELECT a.name, file, load_error
FROM (SELECT service AS name FROM detent_tasks WHERE presence = 'present' UNION SELECT name FROM detent_services) a
LEFT JOIN detent_services s ON s.name = a.name ORDER BY a.name)",
                         {}, [&](Values row) {
                           ServiceInfo& service = services.emplace_back();
                           read_cells(row, std::tie(service.name, service.file, service.load_error));
                         });
  return services;
}

}  // namespace detent::store
