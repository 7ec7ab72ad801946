#include <fmt/format.h>

#include "schema.hpp"

namespace detent::store {
namespace {

constexpr std::string_view tasks_view = R"(
CREATE VIEW tasks AS
SELECT service, name, description, class, command, url, host, concurrency, overlap, timeout, retries, backoff,
  recover, params, shell, dir, run_as, env, uninstall_status, method, headers, body, problem
FROM detent_tasks WHERE presence = 'present';
)";

std::string triggers_view(const Dialect& dialect) {
  return fmt::format(R"(
CREATE VIEW triggers AS
SELECT d.service, d.name, k.name AS task, d.schedule, d.zone, d.priority, {} AS state,
  {} AS next_fire_time, {} AS prev_fire_time, p.fire_count, p.misfire_count, {} AS last_status,
  {} AS start_time, {} AS end_time, coalesce(d.misfire, 'smart') AS misfire, d.calendar, d.jitter, d.params,
  d.description, CASE WHEN d.presence = 'present' THEN {} END AS problem
FROM {} WHERE d.presence <> 'deleted';
)",
                     shown::state, dialect.show_time(shown::next_time), dialect.show_time("p.prev_at"),
                     shown::last_status, dialect.show_time("d.start_at"), dialect.show_time("d.end_at"),
                     shown::problem, shown::from);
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
  {} AS finished_time, {} AS status, r.rule, {} AS missed, r.attempt, {} AS node, {} AS message, {} AS output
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
  return fmt::format("CREATE VIEW runs AS {} UNION ALL {} UNION ALL {} UNION ALL {};\n",
                     part("detent_past", "r.seq", "WHERE r.first_seq = 0"),
                     part("detent_past", "r.first_seq", "WHERE r.first_seq <> 0"),
                     part("detent_live", either_id, ""), part("detent_queued", either_id, ""));
}

}  // namespace

std::string views(const Dialect& dialect) {
  return std::string(tasks_view) + triggers_view(dialect) + runs_view(dialect);
}

}  // namespace detent::store
