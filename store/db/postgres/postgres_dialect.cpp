#include "postgres_dialect.hpp"

#include <fmt/format.h>

#include "postgres_connection.hpp"

namespace detent::store::postgres {
namespace {

// These functions have their owner's rights, so that a grant on a view is enough to edit it. Nobody else may
// put them on a view of their own.
//
// An operator's transaction holds up every node, so one that is left open is ended. Locking the counters
// fails a transaction whose snapshot is older than the write lock, which would plan from stale rows.
constexpr std::string_view edit_trigger = R"(
CREATE OR REPLACE FUNCTION detent_{event}_{view}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $body$
BEGIN
PERFORM {lock};
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
{body}
RETURN {row};
END $body$;
REVOKE ALL ON FUNCTION detent_{event}_{view}() FROM PUBLIC;
CREATE OR REPLACE TRIGGER detent_{event} INSTEAD OF {event} ON {view}
FOR EACH ROW EXECUTE FUNCTION detent_{event}_{view}();
)";

// Only a statement's trigger can name a column, so it leaves word for the rows' trigger. That one's name puts
// it after `detent_update`, which takes the write lock.
constexpr std::string_view column_trigger = R"(
CREATE OR REPLACE FUNCTION detent_set_{column}_{view}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $body$
BEGIN
IF TG_LEVEL = 'STATEMENT' THEN
  PERFORM set_config('detent.sets_{column}', TG_WHEN, true);
ELSIF current_setting('detent.sets_{column}', true) = 'BEFORE' THEN
{body}
END IF;
RETURN NEW;
END $body$;
REVOKE ALL ON FUNCTION detent_set_{column}_{view}() FROM PUBLIC;
CREATE OR REPLACE TRIGGER detent_before_{column} BEFORE UPDATE OF {column} ON {view}
FOR EACH STATEMENT EXECUTE FUNCTION detent_set_{column}_{view}();
CREATE OR REPLACE TRIGGER detent_update_{column} INSTEAD OF UPDATE ON {view}
FOR EACH ROW EXECUTE FUNCTION detent_set_{column}_{view}();
CREATE OR REPLACE TRIGGER detent_after_{column} AFTER UPDATE OF {column} ON {view}
FOR EACH STATEMENT EXECUTE FUNCTION detent_set_{column}_{view}();
)";

class PostgresDialect final : public Dialect {
 public:
  std::string_view integer() const override { return "bigint"; }
  std::string_view text() const override { return R"(text COLLATE "C")"; }
  std::string_view strict() const override { return ""; }
  // Rows that change all the time leave room in their pages, so that a new version needs no index entry.
  // Tables that rows pass through are vacuumed however few they hold, and at full speed.
  std::string_view storage(Churn churn) const override {
    if (churn == Churn::updated) return "WITH (fillfactor = 45)";
    if (churn == Churn::heartbeats) return "WITH (fillfactor = 20)";
    return "WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500, "
           "autovacuum_vacuum_cost_delay = 0)";
  }

  std::string_view like() const override { return "ILIKE"; }
  std::string_view differs() const override { return "IS DISTINCT FROM"; }
  std::string now() const override { return "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"; }
  std::string editor() const override { return "'SQL (' || session_user || ')'"; }

  std::string show_time(std::string_view milliseconds) const override {
    return fmt::format("to_timestamp(({}) / 1000.0::float8)::timestamptz(3)", milliseconds);
  }
  std::string read_time(std::string_view time) const override {
    return fmt::format(
        "(CASE WHEN {0} BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999Z' "
        "THEN round(extract(epoch FROM {0}) * 1000)::bigint END)",
        time);
  }

  std::string alter_table(std::string_view table, std::string_view change) const override {
    return fmt::format("ALTER TABLE {} {};\n", table, change);
  }
  std::string identify_by_whole_row(std::string_view table) const override {
    return alter_table(table, "REPLICA IDENTITY FULL");
  }
  std::string define_view(std::string_view name, std::string_view select) const override {
    return fmt::format("CREATE OR REPLACE VIEW {} AS {};\n", name, select);
  }
  std::string refuse_if(std::string_view condition, std::string_view message) const override {
    return fmt::format("IF ({}) THEN RAISE check_violation USING MESSAGE = '{}'; END IF;\n", condition,
                       message);
  }
  std::string instead_of(std::string_view event, std::string_view view,
                         std::string_view body) const override {
    return fmt::format(edit_trigger, fmt::arg("event", event), fmt::arg("view", view),
                       fmt::arg("lock", take_write_lock()), fmt::arg("body", body),
                       fmt::arg("row", event == "delete" ? "OLD" : "NEW"));
  }
  std::string also_when_set(std::string_view view, std::string_view column,
                            std::string_view body) const override {
    return fmt::format(column_trigger, fmt::arg("view", view), fmt::arg("column", column),
                       fmt::arg("body", body));
  }

  std::string_view server_start() const override {
    return "(date_part('epoch', pg_postmaster_start_time()) * 1000000)::bigint";
  }
  std::string_view format() const override { return "(SELECT version FROM detent_format)"; }
  std::string set_format(std::int64_t format) const override {
    return fmt::format(R"(
CREATE TABLE IF NOT EXISTS detent_format (version bigint NOT NULL);
{1}UPDATE detent_format SET version = {0};
INSERT INTO detent_format SELECT {0} WHERE NOT EXISTS (SELECT FROM detent_format);
)",
                       format, identify_by_whole_row("detent_format"));
  }
  std::string_view list_columns() const override {
    return R"(
SELECT relname, attname, atttypid = 'bigint'::regtype,
  EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey))
FROM pg_class t JOIN pg_attribute ON attrelid = t.oid
WHERE relnamespace = quote_ident(current_schema())::regnamespace AND relkind = 'r' AND attnum > 0
  AND starts_with(relname, 'detent_') AND atttypid IN ('bigint'::regtype, 'text'::regtype)
ORDER BY relname, attnum)";
  }
};

}  // namespace

const Dialect& dialect() {
  static const PostgresDialect dialect;
  return dialect;
}

}  // namespace detent::store::postgres
