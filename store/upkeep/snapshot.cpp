#include "snapshot.hpp"

#include <fmt/format.h>

#include "store/db/layout.hpp"
#include "store/db/sqlite/sqlite_database.hpp"
#include "store/schema/migrations.hpp"
#include "store/schema/tables.hpp"

namespace detent::store {
namespace {

std::string create_table(const std::string& name, const Columns& columns) {
  std::vector<std::string> parts;
  std::vector<std::string_view> key;
  for (const Column& column : columns) {
    parts.push_back(column.name + (column.is_integer ? " INTEGER" : " TEXT"));
    if (column.is_key) key.emplace_back(column.name);
  }
  if (!key.empty()) parts.push_back(fmt::format("PRIMARY KEY ({})", fmt::join(key, ", ")));
  return fmt::format("CREATE TABLE {} ({})", name, fmt::join(parts, ", "));
}

/// Its rows are in SQLite, and its name and its nodes are the original's.
class Snapshot final : public Database, private Liveness {
 public:
  Snapshot(const Database& original, Connection& from) : original_(original) {
    const OpenTransaction reading(from, Connection::Access::read);
    OpenTransaction writing(*connection_, Connection::Access::write);
    const auto format = original.format(from);
    taken_at_ = original.liveness().server_time(from);
    for (const auto& [table, columns] : read_layout(from, original.dialect(), table_names())) {
      connection_->script(create_table(table, columns));
      copy_rows(from, *connection_, table, columns);
    }
    for (const MigrationStep& step : migration_from(format)) step.apply(*connection_, dialect());
    // The original still serves its nodes, so their format does not make them dead.
    connection_->query("UPDATE detent_nodes SET format = ?1", {current_format});
    writing.commit();
  }

  std::unique_ptr<Connection> connect() override { return std::move(connection_); }
  bool has_one_connection() const override { return true; }
  const std::string& location() const override { return original_.location(); }
  const Dialect& dialect() const override { return copy_->dialect(); }
  const Liveness& liveness() const override { return *this; }
  std::optional<std::int64_t> format(Connection& /*connection*/) const override { return current_format; }

 private:
  std::optional<std::filesystem::path> journal_path(std::string_view token) const override {
    return original_.liveness().journal_path(token);
  }
  bool has_leases() const override { return original_.liveness().has_leases(); }
  std::optional<Instant> server_time(Connection& /*connection*/) const override { return taken_at_; }
  bool is_dead(std::string_view token, bool has_lease_expired) const override {
    return original_.liveness().is_dead(token, has_lease_expired);
  }

  const Database& original_;
  std::unique_ptr<Database> copy_ = open_temporary_sqlite();
  std::unique_ptr<Connection> connection_ = copy_->connect();
  std::optional<Instant> taken_at_;
};

}  // namespace

std::unique_ptr<Database> take_snapshot(const Database& database, Connection& connection) {
  return std::make_unique<Snapshot>(database, connection);
}

}  // namespace detent::store
