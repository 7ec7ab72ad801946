#pragma once

#include <atomic>
#include <mutex>

#include "tables/transaction.hpp"
#include "upkeep/upgrade.hpp"

namespace detent::store {

/// Runs the store's operations, each in one transaction, on whichever database. The operations are the
/// functions in this folder that take a Transaction. Thread-safe: writes take turns on one connection.
/// Each read has a connection to itself, where the database allows more than one.
///
/// A store of an older format is migrated by the first write. Until then, reads see a migrated snapshot.
class JobStore {
 public:
  using Operation = std::function<void(Transaction&)>;

  JobStore(const std::string& location, const Opening& opening, std::function<Instant()> now, UpgradeLog log);

  Database& database() { return *database_; }
  /// Whether opening it created it.
  bool created() const { return created_; }
  /// Nothing, unless the database's server keeps the time.
  std::optional<Instant> server_time();
  /// `Database::pinned_log_bytes`, or nothing while a write is under way.
  std::optional<std::int64_t> pinned_log_bytes(std::int64_t least);
  /// Migrates an older store, once the older nodes on it have exited.
  void upgrade();

  /// Applies operators' SQL edits and the ends of holds first, so that no operation sees one half done.
  Effects write(std::string_view actor, const Operation& operation);
  /// The same, for a caller that needs the effects even of a commit that throws.
  void write(std::string_view actor, const Operation& operation, Effects& effects);
  void read(const Operation& operation);

  /// Copies the store to a new or empty one, without migrating it.
  CopyCount copy_to(const std::string& location);

  /// Whether a node of this process is polling the store.
  std::atomic<bool> watched = false;

 private:
  struct Snapshot {
    explicit Snapshot(std::unique_ptr<Database> copy) : database(std::move(copy)) {}

    std::unique_ptr<Database> database;
    Session session{*database};
    std::chrono::steady_clock::time_point stale_at;
  };

  // These need `writer_mutex_`.
  void run(Session& session, OpenTransaction open, std::string_view actor, const Operation& operation,
           Effects& effects);
  void write_as(Connection::Access access, OlderNodes older_nodes, std::string_view actor,
                const Operation& operation, Effects& effects);
  /// Runs the operation on a snapshot and returns true, unless the store has the current format.
  bool run_on_snapshot(const Operation& operation);

  std::unique_ptr<Session> borrow_reader();

  std::unique_ptr<Database> database_;
  std::function<Instant()> now_;
  UpgradeLog log_;
  bool created_ = false;
  std::atomic<bool> is_older_ = false;

  std::mutex writer_mutex_;
  Session writer_;
  std::unique_ptr<Snapshot> snapshot_;

  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Session>> idle_readers_;
};

}  // namespace detent::store
