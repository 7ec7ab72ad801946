#pragma once

#include <filesystem>
#include <memory>

#include "connection.hpp"

namespace detent::store {

/// How a store is opened.
struct Opening {
  bool create = false;
  /// A database up to this size is checked for damage from end to end. In a larger one, where that would
  /// delay the start, damage is found when it is read.
  std::int64_t check_up_to_bytes = 8 << 20;
};

/// Where a store lives. Once made, it holds this release's schema. Thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  virtual std::unique_ptr<Connection> connect() = 0;
  /// With no password in it.
  virtual const std::string& location() const = 0;
  virtual bool created() const = 0;

  enum class Reach {
    connection,  ///< In memory: there is only one connection, and nothing outlives it.
    machine,     ///< A file: a node is alive while it holds its journal's lock.
    network,     ///< A server: a node is alive while it renews its lease, and the server's clock rules.
  };
  virtual Reach reach() const = 0;
  /// The journals of this machine's nodes are files whose paths start with this.
  virtual std::filesystem::path journal_prefix() const = 0;
  /// An operator like `LIKE` that ignores the case of ASCII letters.
  virtual std::string_view like() const = 0;
  /// For `Reach::network`: an SQL expression for the server's time, in milliseconds since 1970.
  virtual std::string_view server_time() const { return {}; }
};

/// Throws StoreError, having changed nothing, for a missing, newer, foreign or damaged database.
std::unique_ptr<Database> open_database(const std::string& location, const Opening& opening);
std::unique_ptr<Database> open_sqlite(const std::string& path, const Opening& opening);

/// How `open_database` opens `postgresql://` URLs. The PostgreSQL component sets it.
using DatabaseOpener = std::unique_ptr<Database> (*)(const std::string& url, const Opening& opening);
void set_postgres_opener(DatabaseOpener opener);

}  // namespace detent::store
