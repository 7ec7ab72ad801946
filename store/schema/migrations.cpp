#include "migrations.hpp"

#include <fmt/format.h>
#include <detent/timeline.hpp>

#include "old_schedules.hpp"
#include "store/db/database.hpp"
#include "tables.hpp"
#include "view_edits.hpp"
#include "views.hpp"

namespace detent::store {
namespace {

// Format 1's release checks the format only as it opens a store, so these changes must shut out a process of
// it that has the store open. It cannot edit, since every edit announces itself; nor claim, since that reads
// a trigger; nor join, since the columns of a node have moved. It can still read detent_store and
// detent_nodes, so a node that comes back learns that it was taken for dead, and stops its jobs.
//
// The tables are changed in alphabetical order, in which a snapshot reads them, so the two cannot deadlock.
constexpr std::pair<std::string_view, std::string_view> columns_of_format_2[]{
    {"detent_changes", "RENAME COLUMN first_id TO from_id"},
    {"detent_changes", "RENAME COLUMN last_id TO to_id"},
    {"detent_live", "ADD COLUMN nonce {int}"},
    {"detent_live", "ADD COLUMN delay {int}"},
    {"detent_live", "ADD COLUMN takeover {int}"},
    {"detent_live", "ADD COLUMN timeout {int}"},
    {"detent_nodes", "DROP COLUMN abilities"},
    {"detent_nodes", "ADD COLUMN format {int}"},
    {"detent_nodes", "ADD COLUMN capabilities {text}"},
    {"detent_nodes", "ADD COLUMN place {text}"},
    {"detent_nodes", "ADD COLUMN awaited {int}"},
    {"detent_past", "ADD COLUMN nonce {int}"},
    {"detent_past", "ADD COLUMN delay {int}"},
    {"detent_queued", "ADD COLUMN nonce {int}"},
    {"detent_services", "ADD COLUMN version {int}"},
    {"detent_services", "ADD COLUMN replaced_versions {text}"},
    {"detent_services", "ADD COLUMN loaded_on {text}"},
    {"detent_services", "ADD COLUMN zone {text}"},
    {"detent_services", "ADD COLUMN last_removal {text}"},
    {"detent_store", "ADD COLUMN identity {int}"},
    {"detent_store", "ADD COLUMN release_at {int}"},
    {"detent_store", "ADD COLUMN history_age {int}"},
    {"detent_store", "ADD COLUMN expired_until {int}"},
    {"detent_store", "ADD COLUMN pruned_until {int}"},
    {"detent_tasks", "ADD COLUMN retiring {int}"},
    {"detent_triggers", "ADD COLUMN start_delay {int}"},
    {"detent_triggers", "RENAME COLUMN start_at TO start_time"},
    {"detent_triggers", "RENAME COLUMN end_at TO end_time"},
};

void change_columns(Connection& db, const Dialect& dialect) {
  for (const auto& [table, change] : columns_of_format_2) {
    db.script(dialect.alter_table(table, fmt::format(fmt::runtime(change), fmt::arg("int", dialect.integer()),
                                                     fmt::arg("text", dialect.text()))));
  }
}

/// Format 1's release read only the low 32 bits of these. A task that ran so goes on as it did.
void cut_integers(Connection& db, const Dialect& /*dialect*/) {
  for (const char* column : {"retries", "uninstall_status"}) {
    db.query(
        fmt::format("UPDATE detent_tasks SET {0} = {0} & 4294967295 WHERE {0} <> ({0} & 4294967295) "
                    "AND problem IS NULL AND id NOT IN (SELECT coalesce(task_id, 0) FROM detent_edits)",
                    column));
  }
}

/// Format 1 had no holds. It kept a pause of a service, or of everything, as a pause of each task.
void make_holds(Connection& db, const Dialect& /*dialect*/) {
  db.query(
      "INSERT INTO detent_holds (scope, who, since) "
      "SELECT 'task:' || id, changed_by, paused_at FROM detent_tasks WHERE paused_at IS NOT NULL");
  // No later than its next time, since times that pass during a pause are not due.
  db.query(R"(
INSERT INTO detent_holds (scope, who, since)
SELECT 'trigger:' || d.id, changed_by, CASE WHEN next_at < changed_at THEN next_at ELSE coalesce(changed_at, 0) END
FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE state = 'paused')");
}

/// Format 1 counted jitter as part of a trigger's times. Its runs keep the times that their jobs were told.
void take_jitter_out_of_times(Connection& db, const Dialect& /*dialect*/) {
  std::vector<std::pair<std::int64_t, Duration>> delays;
  db.query(
      "SELECT id, service, name, jitter FROM detent_triggers WHERE jitter IS NOT NULL AND problem IS NULL "
      "AND id NOT IN (SELECT trigger_id FROM detent_edits WHERE replan IS NOT NULL)",
      {}, [&](Values row) {
        delays.emplace_back(row[0].integer(),
                            jitter_offset(row[1].text(), row[2].text(), parse_duration(row[3].text())));
      });
  for (const auto& [id, delay] : delays) {
    const std::initializer_list<Value> params{id, delay.count()};
    db.query("UPDATE detent_triggers SET start_delay = ?2, spent_until = spent_until - ?2 WHERE id = ?1",
             params);
    db.query("UPDATE detent_progress SET next_at = next_at - ?2, prev_at = prev_at - ?2 WHERE id = ?1",
             params);
    db.query("UPDATE detent_edits SET was_next = was_next - ?2 WHERE trigger_id = ?1", params);
    db.query(
        "INSERT INTO detent_spent SELECT trigger_id, due_at - ?2 FROM detent_spent WHERE trigger_id = ?1 "
        "ON CONFLICT DO NOTHING",
        params);
  }
}

}  // namespace

std::vector<MigrationStep> migration_from(std::optional<std::int64_t> format) {
  std::vector<MigrationStep> steps;
  if (format == 1) steps = {{"changing columns", change_columns}, {"checking tasks", cut_integers}};
  steps.push_back({"adding tables and columns", create_tables});
  if (format == 1) {
    steps.insert(steps.end(), {{"checking schedules", respell_schedules},
                               {"making holds", make_holds},
                               {"taking jitter out of times", take_jitter_out_of_times},
                               {"checking next times", realign_next_times}});
  }
  steps.push_back({"building indexes", [](Connection& db, const Dialect&) { create_indexes(db); }});
  steps.push_back({"defining the views", [](Connection& db, const Dialect& dialect) {
                     db.script(views(dialect) + view_edits(dialect) + dialect.set_format(current_format));
                   }});
  return steps;
}

std::string_view select_older_nodes() {
  return "SELECT name, host, pid, journal, seen_at FROM detent_nodes WHERE state IN ('alive', 'draining') "
         "ORDER BY id";
}

}  // namespace detent::store
