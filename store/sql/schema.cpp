#include "schema.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>

namespace detent::store {
namespace {

// Times are milliseconds since 1970. An id of 0 means none. Ids come from detent_store and are never reused.
constexpr std::string_view tables = R"(
CREATE TABLE detent_store (
  last_task {int} NOT NULL, last_trigger {int} NOT NULL, last_record {int} NOT NULL,
  last_change {int} NOT NULL,
  catalog {int} NOT NULL  -- differs after any change to a task or a calendar
);
INSERT INTO detent_store VALUES (0, 0, 0, 0, 0);

CREATE TABLE detent_services (
  name {text} PRIMARY KEY, file {text}, load_error {text}, revision {int} NOT NULL
);

CREATE TABLE detent_calendars (
  service {text} NOT NULL, name {text} NOT NULL, rules {text}, declared_as {int} NOT NULL,
  PRIMARY KEY (service, name)
);

-- A task that is removed, or only referred to, keeps a row, with that as its problem.
CREATE TABLE detent_tasks (
  id {int} PRIMARY KEY, service {text} NOT NULL, name {text} NOT NULL, description {text},
  class {text}, command {text}, url {text}, method {text}, headers {text}, body {text}, params {text},
  concurrency {text}, overlap {text}, timeout {text}, retries {int}, backoff {text}, recover {text}, host {text},
  shell {text}, dir {text}, run_as {text}, env {text}, uninstall_status {int},
  presence {text} NOT NULL, origin {text} NOT NULL, fingerprint {int} NOT NULL, declared_on {text},
  problem {text}, paused_at {int}, lost_a_trigger {int}, change {text}, changed_by {text}, changed_at {int},
  UNIQUE (name, service)
) {strict};

CREATE TABLE detent_job_states (task_id {int} PRIMARY KEY, state {text});

CREATE TABLE detent_triggers (
  id {int} PRIMARY KEY, task_id {int} NOT NULL, name {text} NOT NULL, schedule {text}, zone {text},
  priority {int} NOT NULL, start_at {int}, end_at {int}, misfire {text}, calendar {text}, jitter {text}, params {text},
  anchor {int} NOT NULL, spent_until {int}, presence {text} NOT NULL, problem {text},
  service {text} NOT NULL, description {text}, origin {text} NOT NULL, fingerprint {int} NOT NULL,
  follows {int}, change {text}, changed_by {text}, changed_at {int},
  UNIQUE (name, service)
) {strict};
CREATE INDEX detent_triggers_by_task ON detent_triggers (task_id, id);
CREATE INDEX detent_triggers_declared ON detent_triggers (service) WHERE origin <> 'added';
CREATE INDEX detent_triggers_following ON detent_triggers (follows) WHERE follows IS NOT NULL;
CREATE INDEX detent_triggers_invalid ON detent_triggers (id) WHERE problem IS NOT NULL;
CREATE INDEX detent_triggers_removed ON detent_triggers (id) WHERE presence = 'removed';

-- What each fire changes: narrow, and with no index to keep up. This and the tables of runs have no
-- constraints either, since SQLite journals each statement that one could fail.
CREATE TABLE detent_progress (
  id {int} PRIMARY KEY, state {text}, next_at {int}, prev_at {int}, fire_count {int},
  misfire_count {int}, last_record {int}, records {int}, touched_at {int}
);

-- Times that ran while the clock was ahead, and must not run again when they really come.
CREATE TABLE detent_spent (trigger_id {int} NOT NULL, due_at {int} NOT NULL, PRIMARY KEY (trigger_id, due_at));

-- An attempt is in one of three tables: queued with no owner, live on a node, or past. A trigger's records
-- are chained by `previous`, which costs a fire nothing, where an index would cost it a page.
CREATE TABLE detent_queued ({record}, {attempts}, not_before {int} NOT NULL, queued_at {int} NOT NULL);
CREATE INDEX detent_queued_by_task ON detent_queued (task_id);
CREATE INDEX detent_queued_by_trigger ON detent_queued (trigger_id);
CREATE INDEX detent_queued_repeats ON detent_queued (first_seq) WHERE first_seq <> 0;
CREATE TABLE detent_live ({record}, {attempts}, node {int}, started_at {int});
CREATE TABLE detent_past (
  {record}, node {int}, started_at {int}, finished_at {int},
  status {text}, missed {int}, message {text}, output {text}
);
CREATE INDEX detent_past_unsuccessful ON detent_past (seq) WHERE status <> 'succeeded';
CREATE INDEX detent_past_repeats ON detent_past (first_seq) WHERE first_seq <> 0;
CREATE INDEX detent_past_untriggered ON detent_past (task_id, seq) WHERE trigger_id = 0;

-- One row for each start of a scheduler.
CREATE TABLE detent_nodes (
  id {int} PRIMARY KEY, name {text} NOT NULL, host {text}, pid {int} NOT NULL, journal {text}, state {text} NOT NULL,
  started_at {int} NOT NULL, seen_at {int} NOT NULL, batch {int} NOT NULL, abilities {text}
);
CREATE INDEX detent_nodes_live ON detent_nodes (id) WHERE state IN ('alive', 'draining');

-- What running nodes must read again: ranges of ids.
CREATE TABLE detent_changes (id {int} PRIMARY KEY, kind {text} NOT NULL, first_id {int}, last_id {int});
CREATE INDEX detent_changes_stops ON detent_changes (last_id) WHERE kind = 'cancel' OR kind = 'replace';

-- Edits through the views that Detent has yet to check and plan.
CREATE TABLE detent_edits (
  id {int} PRIMARY KEY, task_id {int}, trigger_id {int}, edited_at {int} NOT NULL, editor {text},
  replan {text}, set_state {text}, set_next {int},
  was_state {text}, was_next {int}, was_schedule {text}, was_zone {text}
);
)";

constexpr std::string_view record = R"(
  seq {0} PRIMARY KEY, first_seq {0}, attempt {0}, task_id {0},
  trigger_id {0}, previous {0}, ordinal {0}, fire_count {0},
  scheduled_at {0}, rule {1}, params {1})";

constexpr std::string_view attempts = "retried {0}, recovered {0}, by_hand {0}";

}  // namespace

std::string schema(const Dialect& dialect) {
  return fmt::format(tables, fmt::arg("int", dialect.integer()), fmt::arg("text", dialect.text()),
                     fmt::arg("strict", dialect.strict()),
                     fmt::arg("record", fmt::format(record, dialect.integer(), dialect.text())),
                     fmt::arg("attempts", fmt::format(attempts, dialect.integer()))) +
         views(dialect) + view_edits(dialect);
}

void check_schema_version(std::string_view location, std::int64_t version) {
  if (version == schema_version) return;
  throw StoreError(
      version > schema_version
          ? fmt::format(
                "{}: a newer Detent wrote this database (format {}; this one knows {}); upgrade Detent",
                location, version, schema_version)
          : fmt::format("{}: the database is damaged (there is no format {})", location, version));
}

}  // namespace detent::store
