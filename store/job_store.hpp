#pragma once

#include <atomic>
#include <mutex>

#include "transaction.hpp"

namespace detent::store {

/// Runs the store's operations, each in one transaction, on whichever database. The operations are the
/// functions in this folder that take a Transaction. Thread-safe: writes take turns on one connection, and
/// each read has a connection to itself.
class JobStore {
 public:
  using Operation = std::function<void(Transaction&)>;

  JobStore(const std::string& location, const Opening& opening, std::function<Instant()> now);

  Database& database() { return *database_; }

  /// Settles operators' SQL edits first, so that no operation sees one half done.
  void write(std::string_view actor, const Operation& operation);
  void read(const Operation& operation);

  /// Whether a node of this process is polling the store.
  std::atomic<bool> watched = false;

 private:
  std::unique_ptr<Session> borrow_reader();

  std::unique_ptr<Database> database_;
  std::function<Instant()> now_;
  std::mutex writer_mutex_;
  Session writer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Session>> idle_readers_;
};

}  // namespace detent::store
