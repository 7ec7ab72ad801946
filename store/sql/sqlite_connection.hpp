#pragma once

#include <map>
#include <memory>

#include "sqlite_rows.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace detent::store {

class SqliteConnection final : public Connection {
 public:
  /// Writes nothing to the file, even on closing, until `adopt`.
  explicit SqliteConnection(std::string path);

  /// Sets the connection up for a file that is known to be, or to become, a store.
  void adopt();
  /// Runs several statements.
  void script(const std::string& sql);

  void begin(Access access) override;
  void commit() override;
  void rollback() noexcept override;
  void run(std::string_view sql, Values params, const RowHandler& handler) override;
  void run_for_keys(std::string_view sql, Values params, Values keys, const RowHandler& handler) override;
  // FAIL, unlike the default, spares SQLite a journal for the statement. An error ends the transaction
  // anyway.
  void insert(const Table& table, Values cells) override { write_rows("FAIL", table, cells); }
  void overwrite(const Table& table, Values cells) override { write_rows("REPLACE", table, cells); }

 private:
  struct Close {
    void operator()(sqlite3* db) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(std::string_view sql);
  void execute(sqlite3_stmt* statement, Values params, const RowHandler& handler);
  void write_rows(std::string_view on_conflict, const Table& table, Values cells);
  void check(int code) const;

  std::string path_;
  RowsInMemory rows_;
  std::unique_ptr<sqlite3, Close> db_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
  std::vector<Value> row_;
};

}  // namespace detent::store
