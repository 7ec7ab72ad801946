#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <detent/error.hpp>

#include <cstring>

#include "database.hpp"
#include "schema.hpp"
#include "sqlite_connection.hpp"

namespace detent::store {
namespace {

constexpr std::int64_t application_id = 0x44544e54;  // "DTNT"

class SqliteDialect final : public Dialect {
 public:
  std::string_view integer() const override { return "INTEGER"; }
  std::string_view text() const override { return "TEXT"; }
  std::string_view strict() const override { return "STRICT"; }
  std::string_view differs() const override { return "IS NOT"; }
  std::string now() const override { return read_time("'now'"); }
  std::string editor() const override { return "'SQL'"; }

  std::string show_time(std::string_view milliseconds) const override {
    return fmt::format("strftime('%Y-%m-%d %H:%M:%fZ', ({}) / 1000.0, 'unixepoch')", milliseconds);
  }
  std::string read_time(std::string_view time) const override {
    return fmt::format("CAST(round((julianday({}, 'auto') - 2440587.5) * 86400000) AS INTEGER)", time);
  }
  std::string refuse_if(std::string_view condition, std::string_view message) const override {
    return fmt::format("SELECT RAISE(ABORT, '{}') WHERE {};\n", message, condition);
  }
  std::string instead_of(std::string_view event, std::string_view view,
                         std::string_view body) const override {
    return fmt::format("CREATE TRIGGER detent_{0}_{1} INSTEAD OF {0} ON {1} BEGIN\n{2}END;\n", event, view,
                       body);
  }
};

class SqliteDatabase final : public Database {
 public:
  SqliteDatabase(const std::string& path, const Opening& opening) : location_(path) {
    if (reach() == Reach::machine) {
      find_or_create_file(opening.create);
      // Absolute, so that the program may change its folder; canonical, so that all nodes share journals.
      location_ = std::filesystem::canonical(path);
    }
    first_ = std::make_unique<SqliteConnection>(location_);
    // Each change copies a whole page, and in memory large pages save nothing.
    if (reach() == Reach::connection) first_->script("PRAGMA page_size = 1024");
    const bool is_empty = !holds_store();
    if (is_empty && !opening.create) throw StoreError(location_ + ": the database is empty");
    if (!is_empty) check_for_damage(opening.check_up_to_bytes);
    first_->adopt();
    if (is_empty) create_schema();
  }

  /// The store makes its first connection before any other thread can.
  std::unique_ptr<Connection> connect() override {
    if (first_) return std::move(first_);
    auto connection = std::make_unique<SqliteConnection>(location_);
    connection->adopt();
    connection->query("PRAGMA cache_size = -4096");
    return connection;
  }

  const std::string& location() const override { return location_; }
  bool created() const override { return created_; }
  Reach reach() const override { return location_ == ":memory:" ? Reach::connection : Reach::machine; }
  std::string_view like() const override { return "LIKE"; }
  std::filesystem::path journal_prefix() const override { return location_ + "-node-"; }

 private:
  void find_or_create_file(bool create) const {
    if (create) {
      // Owner-only, since whoever can write to it can run commands. SQLite gives its side files the same
      // mode.
      const int file = open(location_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
      if (file >= 0) close(file);
      if (file < 0 && errno != EEXIST) {
        throw StoreError(fmt::format("{}: cannot create the database: {}", location_, std::strerror(errno)));
      }
    }
    if (access(location_.c_str(), R_OK) != 0) {
      throw StoreError(fmt::format("{}: cannot open the database: {}", location_, std::strerror(errno)));
    }
  }

  /// False if the database is empty. Throws if it holds something else.
  bool holds_store() {
    bool is_empty = false;
    first_->query(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version",
        {}, [&](Values row) {
          is_empty = row[0].integer() == 0 && row[1].integer() == 0 && row[2].integer() == 0;
          if (is_empty) return;
          if (row[0].integer() != application_id) {
            throw StoreError(location_ + ": not a Detent database; it belongs to another program");
          }
          check_schema_version(location_, row[1].integer());
        });
    return !is_empty;
  }

  void check_for_damage(std::int64_t up_to_bytes) {
    if (first_->integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") >
        up_to_bytes) {
      return;
    }
    first_->query("PRAGMA quick_check(1)", {}, [&](Values row) {
      const std::string_view finding = row[0].text();
      if (finding == "ok") return;
      throw StoreError(fmt::format("{}: the database is damaged ({})", location_,
                                   finding.substr(finding.rfind('\n') + 1)));
    });
  }

  void create_schema() {
    first_->begin(Connection::Access::write);
    created_ = !holds_store();
    if (created_) {
      first_->script(schema(SqliteDialect()));
      first_->script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id,
                                 schema_version));
    }
    first_->commit();
  }

  std::string location_;
  std::unique_ptr<SqliteConnection> first_;
  bool created_ = false;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, const Opening& opening) {
  return std::make_unique<SqliteDatabase>(path, opening);
}

}  // namespace detent::store
