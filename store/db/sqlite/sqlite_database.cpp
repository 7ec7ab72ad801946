#include "sqlite_database.hpp"

#include <fmt/format.h>

#include "base/file_lock.hpp"
#include "sqlite_connection.hpp"
#include "sqlite_dialect.hpp"

namespace detent::store {
namespace {

class SqliteDatabase : public Database, protected Liveness {
 public:
  explicit SqliteDatabase(StoreFile file)
      : file_(std::move(file)), first_(std::make_unique<SqliteConnection>(file_)) {}

  const std::string& location() const override { return file_.path; }
  const Dialect& dialect() const override { return sqlite_dialect(); }
  const Liveness& liveness() const override { return *this; }

  std::optional<std::int64_t> format(Connection& connection) const override {
    std::optional<std::int64_t> format;
    connection.query(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version",
        {}, [&](Values row) {
          if (row[0].integer() == 0 && row[1].integer() == 0 && row[2].integer() == 0) return;
          if (row[0].integer() != sqlite_application_id) {
            throw StoreError(file_.path + ": not a Detent database; it belongs to another program");
          }
          check_format(file_.path, format.emplace(row[1].integer()));
        });
    return format;
  }

 protected:
  StoreFile file_;
  std::unique_ptr<SqliteConnection> first_;
};

/// One that no other connection can see, so that no node on it outlives another.
class PrivateDatabase final : public SqliteDatabase {
 public:
  PrivateDatabase(std::string location, int page_size) : SqliteDatabase({std::move(location)}) {
    first_->script(fmt::format("PRAGMA page_size = {}", page_size));
    first_->adopt();
  }

  std::unique_ptr<Connection> connect() override { return std::move(first_); }
  bool has_one_connection() const override { return true; }

 private:
  std::optional<std::filesystem::path> journal_path(std::string_view /*token*/) const override { return {}; }
  bool is_dead(std::string_view /*token*/, bool /*has_lease_expired*/) const override { return false; }
};

class FileDatabase final : public SqliteDatabase {
 public:
  FileDatabase(const std::string& path, const Opening& opening)
      : SqliteDatabase(StoreFile::find(path, opening.create)) {
    mark_dumped_copy();
    if (format(*first_)) {
      check_for_damage(opening.check_up_to_bytes);
    } else if (!opening.create) {
      throw StoreError(file_.path + ": the database is empty");
    }
    first_->adopt();
  }

  std::unique_ptr<Connection> connect() override {
    if (first_) return std::move(first_);
    auto connection = std::make_unique<SqliteConnection>(file_);
    connection->adopt();
    connection->query("PRAGMA cache_size = -4096");
    return connection;
  }

  std::int64_t pinned_log_bytes(Connection& connection, std::int64_t least) const override {
    std::error_code missing;
    const auto size = std::filesystem::file_size(file_.path + "-wal", missing);
    if (missing || std::cmp_less(size, least)) return 0;
    std::int64_t pages = 0;
    connection.query("PRAGMA wal_checkpoint(PASSIVE)", {},
                     [&](Values row) { pages = row[1].integer() - row[2].integer(); });
    const std::int64_t bytes = pages * connection.integer("PRAGMA page_size").value_or(0);
    return bytes < least ? 0 : bytes;
  }

 private:
  std::optional<std::filesystem::path> journal_path(std::string_view token) const override {
    return file_.path + "-node-" + std::filesystem::path(token).filename().string();
  }
  bool is_dead(std::string_view token, bool /*has_lease_expired*/) const override {
    return probe_lock(*journal_path(token)) != FileLock::held;
  }

  /// The shell's `.dump` and `.clone` leave out the header's marks. Format 1 kept its number only there.
  void mark_dumped_copy() {
    const auto has_table = [&](const char* name) {
      return first_->integer("SELECT 1 FROM sqlite_schema WHERE name = ?1", {name}).has_value();
    };
    if (first_->integer("PRAGMA application_id") != 0 || !has_table("detent_store")) return;
    const auto format = has_table("detent_format") ? first_->integer("SELECT version FROM detent_format") : 1;
    check_format(file_.path, format.value_or(0));
    first_->script("BEGIN IMMEDIATE;" + sqlite_marks(*format) + "COMMIT");
  }

  void check_for_damage(std::int64_t up_to_bytes) {
    if (first_->integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") >
        up_to_bytes) {
      return;
    }
    first_->query("PRAGMA quick_check(1)", {}, [&](Values row) {
      const std::string_view finding = row[0].text();
      if (finding == "ok") return;
      throw StoreError(fmt::format("{}: the database is damaged ({})", file_.path,
                                   finding.substr(finding.rfind('\n') + 1)));
    });
  }
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, const Opening& opening) {
  if (path != ":memory:") return std::make_unique<FileDatabase>(path, opening);
  if (!opening.create) throw StoreError(path + ": the database is empty");
  // Each change copies a whole page, and in memory large pages save nothing.
  return std::make_unique<PrivateDatabase>(path, 1024);
}

std::unique_ptr<Database> open_temporary_sqlite() { return std::make_unique<PrivateDatabase>("", 4096); }

}  // namespace detent::store
