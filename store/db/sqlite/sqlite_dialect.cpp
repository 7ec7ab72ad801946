#include "sqlite_dialect.hpp"

#include <fmt/format.h>

namespace detent::store {
namespace {

class SqliteDialect final : public Dialect {
 public:
  std::string_view integer() const override { return "INTEGER"; }
  std::string_view text() const override { return "TEXT"; }
  std::string_view strict() const override { return "STRICT"; }
  std::string_view storage(Churn /*churn*/) const override { return ""; }

  std::string_view like() const override { return "LIKE"; }
  std::string_view differs() const override { return "IS NOT"; }
  std::string now() const override { return read_time("'now'"); }
  std::string editor() const override { return "'SQL'"; }

  std::string show_time(std::string_view milliseconds) const override {
    return fmt::format("strftime('%Y-%m-%d %H:%M:%fZ', ({}) / 1000.0, 'unixepoch')", milliseconds);
  }
  std::string read_time(std::string_view time) const override {
    return fmt::format("CAST(round((julianday({}, 'auto') - 2440587.5) * 86400000) AS INTEGER)", time);
  }

  // Without the pragma, any view of a user's that this connection cannot compile would fail the change.
  std::string alter_table(std::string_view table, std::string_view change) const override {
    return fmt::format("PRAGMA writable_schema = ON; ALTER TABLE {} {}; PRAGMA writable_schema = OFF;\n",
                       table, change);
  }
  std::string identify_by_whole_row(std::string_view /*table*/) const override { return ""; }
  // Dropping a view drops its triggers. Users' views find it again by name.
  std::string define_view(std::string_view name, std::string_view select) const override {
    return fmt::format("DROP VIEW IF EXISTS {0};\nCREATE VIEW {0} AS {1};\n", name, select);
  }
  std::string refuse_if(std::string_view condition, std::string_view message) const override {
    return fmt::format("SELECT RAISE(ABORT, '{}') WHERE {};\n", message, condition);
  }
  std::string instead_of(std::string_view event, std::string_view view,
                         std::string_view body) const override {
    return fmt::format("CREATE TRIGGER detent_{0}_{1} INSTEAD OF {0} ON {1} BEGIN\n{2}END;\n", event, view,
                       body);
  }
  std::string also_when_set(std::string_view view, std::string_view column,
                            std::string_view body) const override {
    return fmt::format("CREATE TRIGGER detent_set_{1}_{0} INSTEAD OF UPDATE OF {1} ON {0} BEGIN\n{2}END;\n",
                       view, column, body);
  }

  std::string_view server_start() const override { return "0"; }
  std::string_view format() const override { return "(SELECT user_version FROM pragma_user_version)"; }
  std::string set_format(std::int64_t format) const override {
    // The table is for copies that lose the marks.
    return sqlite_marks(format) + fmt::format(R"(
CREATE TABLE IF NOT EXISTS detent_format (version INTEGER NOT NULL);
DELETE FROM detent_format;
INSERT INTO detent_format VALUES ({});
)",
                                              format);
  }
  std::string_view list_columns() const override {
    return R"(
SELECT t.name, c.name, c.type = 'INTEGER', c.pk > 0 FROM sqlite_schema t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.name GLOB 'detent_*' ORDER BY t.name, c.cid)";
  }
};

}  // namespace

std::string sqlite_marks(std::int64_t format) {
  return fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};\n", sqlite_application_id,
                     format);
}

const Dialect& sqlite_dialect() {
  static const SqliteDialect dialect;
  return dialect;
}

}  // namespace detent::store
