#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <detent/postgres.hpp>

#include "postgres_connection.hpp"
#include "store/sql/database.hpp"
#include "store/sql/schema.hpp"

namespace detent::store::postgres {
namespace {

constexpr std::string_view clock_milliseconds = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

// Rows that change all the time leave room in their pages, so that a new version needs no index entry.
// Tables that rows pass through are vacuumed however few they hold, and at full speed.
constexpr std::string_view storage = R"(
ALTER TABLE detent_progress SET (fillfactor = 45);
ALTER TABLE detent_nodes SET (fillfactor = 20);
ALTER TABLE detent_store SET ({eager});
ALTER TABLE detent_live SET ({eager});
ALTER TABLE detent_queued SET ({eager});
ALTER TABLE detent_edits SET ({eager});
CREATE TABLE detent_format (version bigint NOT NULL);
INSERT INTO detent_format VALUES ({version});
)";
constexpr std::string_view eager_vacuum =
    "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500, autovacuum_vacuum_cost_delay = 0";

// An operator's transaction holds up every node, so one that is left open is ended. Locking the counters
// fails a transaction whose snapshot is older than the write lock, which would plan from stale rows.
constexpr std::string_view edit_trigger = R"(
CREATE FUNCTION detent_{event}_{view}() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $body$
BEGIN
PERFORM {lock};
PERFORM set_config('idle_in_transaction_session_timeout', '1min', true)
  WHERE current_setting('idle_in_transaction_session_timeout') = '0';
PERFORM FROM detent_store FOR UPDATE;
{body}
RETURN {row};
END $body$;
CREATE TRIGGER detent_{event} INSTEAD OF {event} ON {view} FOR EACH ROW EXECUTE FUNCTION detent_{event}_{view}();
)";

class PostgresDialect final : public Dialect {
 public:
  std::string_view integer() const override { return "bigint"; }
  std::string_view text() const override { return R"(text COLLATE "C")"; }
  std::string_view strict() const override { return ""; }
  std::string_view differs() const override { return "IS DISTINCT FROM"; }
  std::string now() const override { return std::string(clock_milliseconds); }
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
};

/// The store is in the first schema of the connection's search path.
class PostgresDatabase final : public Database {
 public:
  PostgresDatabase(const std::string& url, const Opening& opening)
      : address_(url), first_(std::make_unique<PostgresConnection>(address_, "")) {
    find_schema();
    if (holds_store()) return;
    if (!opening.create) refuse(fmt::format("there is no Detent store in schema '{}'", schema_));
    first_->begin(Connection::Access::write);
    created_ = !holds_store();
    if (created_) {
      first_->script(schema(PostgresDialect()) + fmt::format(storage, fmt::arg("eager", eager_vacuum),
                                                             fmt::arg("version", schema_version)));
    }
    first_->commit();
  }

  /// The store makes its first connection before any other thread can.
  std::unique_ptr<Connection> connect() override {
    return first_ ? std::move(first_) : std::make_unique<PostgresConnection>(address_, schema_);
  }

  const std::string& location() const override { return address_.shown; }
  bool created() const override { return created_; }
  Reach reach() const override { return Reach::network; }
  std::string_view like() const override { return "ILIKE"; }
  std::string_view server_time() const override { return clock_milliseconds; }

  // A journal says which claims may run again, so nobody else may be able to write one.
  std::filesystem::path journal_prefix() const override {
    const char* temporary = std::getenv("TMPDIR");
    const auto folder =
        std::filesystem::path(temporary != nullptr && *temporary == '/' ? temporary : "/tmp") /
        fmt::format("detent-{}", geteuid());
    mkdir(folder.c_str(), 0700);
    struct stat status {};
    if (lstat(folder.c_str(), &status) == 0 && (status.st_uid != geteuid() || (status.st_mode & 077) != 0)) {
      throw StoreError(folder.string() + " is not this user's alone; remove it, or set TMPDIR");
    }
    return folder / "node-";
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw StoreError(fmt::format("{}: {}", address_.shown, cause));
  }

  void find_schema() {
    first_->query(
        "SELECT current_schema(), current_setting('search_path'), current_setting('server_encoding')", {},
        [&](Values row) {
          schema_ = row[0].text();
          if (schema_.empty()) {
            refuse(fmt::format("this user has no schema in the search path '{}'; make it with CREATE SCHEMA",
                               row[1].text()));
          }
          // Any other encoding would refuse some job's output, and with it the job's outcome.
          if (row[2].text() != "UTF8" && row[2].text() != "SQL_ASCII") {
            refuse(fmt::format("the database's encoding is {}, and Detent needs UTF8", row[2].text()));
          }
        });
    first_->confine_to(schema_);
  }

  /// False if the schema has room for one. Throws if it has not, or holds one of another release.
  bool holds_store() {
    std::vector<std::string> names;
    first_->query(
        "SELECT relname FROM pg_class WHERE relnamespace = quote_ident(?1)::regnamespace "
        "AND relname IN ('detent_format', 'detent_store', 'runs', 'tasks', 'triggers') ORDER BY relname",
        {schema_}, [&](Values row) { names.emplace_back(row[0].text()); });
    if (names.empty()) return false;
    if (names.front() != "detent_format") {
      refuse(
          fmt::format("'{}' in schema '{}' belongs to another program; give Detent a schema of its own, with "
                      "CREATE SCHEMA detent and ?options=-csearch_path%3Ddetent in the URL",
                      names.front(), schema_));
    }
    check_schema_version(address_.shown, first_->integer("SELECT version FROM detent_format").value_or(0));
    return true;
  }

  Address address_;
  std::unique_ptr<PostgresConnection> first_;
  std::string schema_;
  bool created_ = false;
};

}  // namespace
}  // namespace detent::store::postgres

void detent::enable_postgres() {
  store::set_postgres_opener(
      [](const std::string& url, const store::Opening& opening) -> std::unique_ptr<store::Database> {
        return std::make_unique<store::postgres::PostgresDatabase>(url, opening);
      });
}
