#include "views.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "field_columns.hpp"
#include "shown.hpp"

namespace detent::store {
namespace {

/// Each field as `d` has it, with `problem` where format 1 ended, so that no column ever moves.
std::vector<std::string> shown_fields(std::span<const FieldColumn> columns, std::string_view problem,
                                      const Dialect& dialect) {
  std::vector<std::string> list;
  for (const FieldColumn& column : columns) {
    std::string value = fmt::format("d.{}", column.name);
    if (column.is_time) value = dialect.show_time(value);
    if (!column.default_value.empty() && !column.is_required())
      value = fmt::format("coalesce({}, {})", value, column.default_value);
    list.push_back(fmt::format("{} AS {}", value, column.name));
  }
  list.insert(list.begin() + std::ranges::count(columns, true, &FieldColumn::is_in_format_1),
              fmt::format("{} AS problem", problem));
  return list;
}

std::string tasks_view(const Dialect& dialect) {
  return fmt::format("SELECT d.service, d.name, {}\nFROM detent_tasks d WHERE d.presence = 'present'",
                     fmt::join(shown_fields(task_columns(), "d.problem", dialect), ", "));
}

std::string triggers_view(const Dialect& dialect) {
  constexpr int fields_before_progress = 3;
  auto list =
      shown_fields(trigger_columns(),
                   fmt::format("CASE WHEN d.presence = 'present' THEN {} END", shown::problem), dialect);
  list.insert(list.begin() + fields_before_progress,
              fmt::format("{} AS state,\n  {} AS next_fire_time, {} AS prev_fire_time, p.fire_count, "
                          "p.misfire_count, {} AS last_status",
                          shown::state, dialect.show_time(shown::next_time), dialect.show_time("p.prev_at"),
                          shown::last_status));
  return fmt::format("SELECT d.service, d.name, k.name AS task, {}\nFROM {} WHERE d.presence <> 'deleted'",
                     fmt::join(list, ",\n  "), shown::from);
}

std::string runs_view(const Dialect& dialect) {
  const auto part = [&](std::string_view table, std::string_view id, std::string_view where) {
    const bool is_past = table == "detent_past";
    const bool is_queued = table == "detent_queued";
    const std::string no_time = fmt::format("CAST(NULL AS {})", dialect.integer());
    const std::string_view live_status = "CASE WHEN r.started_at IS NULL THEN 'queued' ELSE 'running' END";
    return fmt::format(
        R"(
SELECT {} AS id, k.service, k.name AS task, d.name AS trigger_name, {} AS scheduled_time, {} AS started_time,
  {} AS finished_time, {} AS status, r.rule, {} AS missed, r.attempt, {} AS node, {} AS message, {} AS output,
  r.params
FROM {} r JOIN detent_tasks k ON k.id = r.task_id LEFT JOIN detent_triggers d ON d.id = r.trigger_id {}
)",
        id, dialect.show_time("r.scheduled_at"), dialect.show_time(is_queued ? no_time : "r.started_at"),
        dialect.show_time(is_past ? "r.finished_at" : no_time),
        is_past ? "r.status" : (is_queued ? "'queued'" : live_status), is_past ? "r.missed" : "0",
        is_queued ? "NULL" : "(SELECT name FROM detent_nodes WHERE id = r.node)",
        is_past ? "r.message" : "NULL", is_past ? "r.output" : "NULL", table, where);
  };
  const std::string_view either_id = "coalesce(nullif(r.first_seq, 0), r.seq)";
  // First attempts stand apart, so that a search or a sort by id can use the table's key.
  return fmt::format("{} UNION ALL {} UNION ALL {} UNION ALL {}",
                     part("detent_past", "r.seq", "WHERE r.first_seq = 0"),
                     part("detent_past", "r.first_seq", "WHERE r.first_seq <> 0"),
                     part("detent_live", either_id, ""), part("detent_queued", either_id, ""));
}

}  // namespace

std::string views(const Dialect& dialect) {
  return dialect.define_view("tasks", tasks_view(dialect)) +
         dialect.define_view("triggers", triggers_view(dialect)) +
         dialect.define_view("runs", runs_view(dialect));
}

}  // namespace detent::store
