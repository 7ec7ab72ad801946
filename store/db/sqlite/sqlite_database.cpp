#include "sqlite_database.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/file_lock.hpp"
#include "sqlite_connection.hpp"
#include "sqlite_dialect.hpp"

namespace detent::store {
namespace {

class SqliteDatabase : public Database, protected Liveness {
 public:
  explicit SqliteDatabase(std::string location)
      : location_(std::move(location)), first_(std::make_unique<SqliteConnection>(location_)) {}

  const std::string& location() const override { return location_; }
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
            throw StoreError(location_ + ": not a Detent database; it belongs to another program");
          }
          check_format(location_, format.emplace(row[1].integer()));
        });
    return format;
  }

 protected:
  std::string location_;
  std::unique_ptr<SqliteConnection> first_;
};

/// One that no other connection can see, so that no node on it outlives another.
class PrivateDatabase final : public SqliteDatabase {
 public:
  PrivateDatabase(std::string location, int page_size) : SqliteDatabase(std::move(location)) {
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
      : SqliteDatabase(find_or_create(path, opening.create)) {
    if (format(*first_)) {
      check_for_damage(opening.check_up_to_bytes);
    } else if (!opening.create) {
      throw StoreError(location_ + ": the database is empty");
    }
    first_->adopt();
  }

  std::unique_ptr<Connection> connect() override {
    if (first_) return std::move(first_);
    auto connection = std::make_unique<SqliteConnection>(location_);
    connection->adopt();
    connection->query("PRAGMA cache_size = -4096");
    return connection;
  }

 private:
  std::optional<std::filesystem::path> journal_path(std::string_view token) const override {
    return location_ + "-node-" + std::filesystem::path(token).filename().string();
  }
  bool is_dead(std::string_view token, bool /*has_lease_expired*/) const override {
    return probe_lock(*journal_path(token)) != FileLock::held;
  }

  /// The path is absolute, so that the program may change its folder, and canonical, so that all nodes find
  /// the same journals.
  static std::string find_or_create(const std::string& path, bool create) {
    if (create) {
      // Owner-only, since whoever can write to it can run commands. SQLite's side files get the same mode.
      const FileDescriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
      if (!file && errno != EEXIST) {
        throw StoreError(fmt::format("{}: cannot create the database: {}", path, std::strerror(errno)));
      }
    }
    if (access(path.c_str(), R_OK) != 0) {
      throw StoreError(fmt::format("{}: cannot open the database: {}", path, std::strerror(errno)));
    }
    return std::filesystem::canonical(path);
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
