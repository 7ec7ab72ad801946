#include "tables.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>
#include <random>

#include "field_columns.hpp"
#include "shown.hpp"
#include "store/db/layout.hpp"

namespace detent::store {
namespace {

// Times are milliseconds since 1970. An id of 0 means none. Ids come from detent_store and are never reused.
constexpr std::string_view tables = R"(
CREATE TABLE IF NOT EXISTS detent_store (
  last_task {int} NOT NULL, last_trigger {int} NOT NULL, last_record {int} NOT NULL,
  last_change {int} NOT NULL,
  catalog {int} NOT NULL,  -- differs after any change to a task or a calendar
  identity {int}, release_at {int}, history_age {int}, expired_until {int}, pruned_until {int}
) {passing};
INSERT INTO detent_store (last_task, last_trigger, last_record, last_change, catalog)
  SELECT 0, 0, 0, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM detent_store);

CREATE TABLE IF NOT EXISTS detent_services (
  name {text} PRIMARY KEY, file {text}, load_error {text}, revision {int} NOT NULL,
  version {int}, replaced_versions {text}, loaded_on {text}, zone {text}, last_removal {text}
);

-- The rules under which each zone's triggers were planned.
CREATE TABLE IF NOT EXISTS detent_zones (name {text} PRIMARY KEY, version {int}, rules {text}, former_rules {text});

CREATE TABLE IF NOT EXISTS detent_calendars (
  service {text} NOT NULL, name {text} NOT NULL, rules {text}, declared_as {int} NOT NULL,
  PRIMARY KEY (service, name)
);

-- A task that is removed, or only referred to, keeps a row, with that as its problem.
CREATE TABLE IF NOT EXISTS detent_tasks (
  id {int} PRIMARY KEY, service {text} NOT NULL, name {text} NOT NULL,
  presence {text} NOT NULL, origin {text} NOT NULL, fingerprint {int} NOT NULL, declared_on {text},
  problem {text}, paused_at {int}, lost_a_trigger {int}, change {text}, changed_by {text}, changed_at {int},
  retiring {int}, {task_fields},
  UNIQUE (name, service)
) {strict};

CREATE TABLE IF NOT EXISTS detent_job_states (task_id {int} PRIMARY KEY, state {text});

CREATE TABLE IF NOT EXISTS detent_triggers (
  id {int} PRIMARY KEY, task_id {int} NOT NULL, name {text} NOT NULL,
  anchor {int} NOT NULL, spent_until {int}, presence {text} NOT NULL, problem {text}, start_delay {int},
  {trigger_fields},
  service {text} NOT NULL, origin {text} NOT NULL, fingerprint {int} NOT NULL,
  follows {int}, change {text}, changed_by {text}, changed_at {int},
  UNIQUE (name, service)
) {strict};

-- What each fire changes: narrow, and with no index to keep up. This and the tables of runs have no
-- constraints either, since SQLite journals each statement that one could fail.
CREATE TABLE IF NOT EXISTS detent_progress (
  id {int} PRIMARY KEY, state {text}, next_at {int}, prev_at {int}, fire_count {int},
  misfire_count {int}, last_record {int}, records {int}, touched_at {int}
) {updated};

-- Pauses, by `all`, `service:NAME`, `task:ID` or `trigger:ID`. A task's `paused_at` sums up the three that cover
-- it. A trigger's own pause is also its state.
CREATE TABLE IF NOT EXISTS detent_holds (
  scope {text} PRIMARY KEY, who {text}, since {int} NOT NULL, ends_at {int}, reason {text}
);

-- How old the records up to `seq` are, by a clock that no step of the wall clock moves.
CREATE TABLE IF NOT EXISTS detent_ages (age {int} PRIMARY KEY, seq {int}, wall {int}, boot {int}, steady {int});

-- Times that must not run when they come: they ran while the clock was ahead, or an operator skipped them.
CREATE TABLE IF NOT EXISTS detent_spent (
  trigger_id {int} NOT NULL, due_at {int} NOT NULL, PRIMARY KEY (trigger_id, due_at)
);

-- An attempt is in one of three tables: queued with no owner, live on a node, or past. A trigger's records
-- are chained by `previous`, which costs a fire nothing, where an index would cost it a page.
CREATE TABLE IF NOT EXISTS detent_queued (
  {record}, {attempts}, not_before {int} NOT NULL, queued_at {int} NOT NULL
) {passing};
CREATE TABLE IF NOT EXISTS detent_live (
  {record}, {attempts}, delay {int}, node {int}, started_at {int}, takeover {int}, timeout {int}
) {passing};
CREATE TABLE IF NOT EXISTS detent_past (
  {record}, delay {int}, node {int}, started_at {int}, finished_at {int},
  status {text}, missed {int}, message {text}, output {text}
);

-- One row for each start of a scheduler. `batch` counts its exchanges, and `format` is its release's.
-- One that is `awaited` is taken for dead without proof, and has claims that keep their slots.
CREATE TABLE IF NOT EXISTS detent_nodes (
  id {int} PRIMARY KEY, name {text} NOT NULL, host {text}, pid {int} NOT NULL, journal {text}, state {text} NOT NULL,
  started_at {int} NOT NULL, seen_at {int} NOT NULL, batch {int} NOT NULL, format {int}, capabilities {text},
  place {text}, awaited {int}
) {heartbeats};

-- The change feed: ranges of ids that running nodes must read again.
CREATE TABLE IF NOT EXISTS detent_changes (id {int} PRIMARY KEY, kind {text} NOT NULL, from_id {int}, to_id {int});

-- Edits through the views that Detent has yet to check and plan.
CREATE TABLE IF NOT EXISTS detent_edits (
  id {int} PRIMARY KEY, task_id {int}, trigger_id {int}, edited_at {int} NOT NULL, editor {text},
  replan {text}, set_state {text}, set_next {int},
  was_state {text}, was_next {int}, was_schedule {text}, was_zone {text}
) {passing};
)";

constexpr std::string_view record = R"(
  seq {0} PRIMARY KEY, first_seq {0}, attempt {0}, task_id {0},
  trigger_id {0}, previous {0}, ordinal {0}, fire_count {0},
  scheduled_at {0}, rule {1}, params {1}, nonce {0})";

constexpr std::string_view attempts = "retried {0}, recovered {0}, by_hand {0}";

constexpr std::string_view indexes = R"(
CREATE INDEX IF NOT EXISTS detent_triggers_by_task ON detent_triggers (task_id, id);
CREATE INDEX IF NOT EXISTS detent_triggers_declared ON detent_triggers (service) WHERE origin <> 'added';
CREATE INDEX IF NOT EXISTS detent_triggers_following ON detent_triggers (follows) WHERE follows IS NOT NULL;
CREATE INDEX IF NOT EXISTS detent_triggers_invalid ON detent_triggers (id) WHERE problem IS NOT NULL;
CREATE INDEX IF NOT EXISTS detent_triggers_removed ON detent_triggers (id) WHERE presence = 'removed';
CREATE INDEX IF NOT EXISTS detent_queued_by_task ON detent_queued (task_id);
CREATE INDEX IF NOT EXISTS detent_queued_by_trigger ON detent_queued (trigger_id);
CREATE INDEX IF NOT EXISTS detent_queued_repeats ON detent_queued (first_seq) WHERE first_seq <> 0;
CREATE INDEX IF NOT EXISTS detent_past_unsuccessful ON detent_past (seq) WHERE status <> 'succeeded';
CREATE INDEX IF NOT EXISTS detent_past_troubled ON detent_past (trigger_id, seq) WHERE {troubled};
CREATE INDEX IF NOT EXISTS detent_past_repeats ON detent_past (first_seq) WHERE first_seq <> 0;
CREATE INDEX IF NOT EXISTS detent_past_untriggered ON detent_past (task_id, seq) WHERE trigger_id = 0;
CREATE INDEX IF NOT EXISTS detent_nodes_live ON detent_nodes (id) WHERE state IN ('alive', 'draining');
CREATE INDEX IF NOT EXISTS detent_nodes_awaited ON detent_nodes (id) WHERE awaited = 1;
CREATE INDEX IF NOT EXISTS detent_changes_stops ON detent_changes (to_id)
  WHERE kind = 'cancel' OR kind = 'replace';
)";

std::string definition_of(const FieldColumn& column, const Dialect& dialect) {
  return fmt::format("{} {}{}", column.name, column.is_integer ? dialect.integer() : dialect.text(),
                     column.is_required() ? " NOT NULL DEFAULT " + column.default_value : "");
}

std::string definitions_of(std::span<const FieldColumn> columns, const Dialect& dialect) {
  std::vector<std::string> definitions;
  for (const FieldColumn& column : columns) definitions.push_back(definition_of(column, dialect));
  return fmt::to_string(fmt::join(definitions, ", "));
}

}  // namespace

std::span<const std::string> table_names() {
  static const auto names = [] {
    constexpr std::string_view create = "CREATE TABLE IF NOT EXISTS ";
    std::vector<std::string> found;
    for (const std::string_view line : split(tables, "\n")) {
      if (line.starts_with(create)) found.emplace_back(split(line.substr(create.size()), " ").front());
    }
    return found;
  }();
  return names;
}

void create_tables(Connection& connection, const Dialect& dialect) {
  auto layout = read_layout(connection, dialect, table_names());
  for (const auto& [table, columns] :
       {std::pair("detent_tasks", task_columns()), std::pair("detent_triggers", trigger_columns())}) {
    const Columns& present = layout[table];
    for (const FieldColumn& column : columns) {
      if (present.empty() || std::ranges::count(present, column.name, &Column::name) != 0) continue;
      connection.script(fmt::format("ALTER TABLE {} ADD COLUMN {}", table, definition_of(column, dialect)));
    }
  }
  connection.script(fmt::format(tables, fmt::arg("int", dialect.integer()), fmt::arg("text", dialect.text()),
                                fmt::arg("strict", dialect.strict()),
                                fmt::arg("updated", dialect.storage(Churn::updated)),
                                fmt::arg("heartbeats", dialect.storage(Churn::heartbeats)),
                                fmt::arg("passing", dialect.storage(Churn::passing)),
                                fmt::arg("task_fields", definitions_of(task_columns(), dialect)),
                                fmt::arg("trigger_fields", definitions_of(trigger_columns(), dialect)),
                                fmt::arg("record", fmt::format(record, dialect.integer(), dialect.text())),
                                fmt::arg("attempts", fmt::format(attempts, dialect.integer()))));
  connection.script(dialect.identify_by_whole_row("detent_store"));
  std::random_device random;
  connection.query("UPDATE detent_store SET identity = ?1 WHERE identity IS NULL",
                   {std::uniform_int_distribution<std::int64_t>()(random)});
}

void create_indexes(Connection& connection) {
  connection.script(fmt::format(indexes, fmt::arg("troubled", shown::troubled)));
}

}  // namespace detent::store
