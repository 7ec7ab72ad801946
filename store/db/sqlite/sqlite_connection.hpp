#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "sqlite_rows.hpp"
#include "sqlite_sink.hpp"
#include "store_file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace detent::store {

class SqliteConnection final : public Connection {
 public:
  /// Writes nothing to the file, even on closing, until `adopt`.
  explicit SqliteConnection(StoreFile file);

  /// Sets the connection up for a file that is known to be, or to become, a store.
  void adopt();

  void begin(Access access) override;
  void commit() override;
  void rollback() noexcept override;
  void run(std::string_view sql, Values params, const RowHandler& handler) override;
  void run_for_keys(const KeyedSql& keyed, Values params, Values keys, const RowHandler& handler) override;
  void script(const std::string& sql) override;
  void insert(const Table& table, Values cells) override { write_rows(Form::insert, table, cells); }
  void overwrite(const Table& table, Values cells) override { write_rows(Form::overwrite, table, cells); }

 private:
  struct Close {
    void operator()(sqlite3* db) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  /// The ways in which one piece of SQL, or one table's name, becomes a statement.
  enum class Form { plain, for_key, for_range, insert, overwrite };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Statement prepare(std::string_view sql);
  /// `whole_sql` is called only the first time.
  sqlite3_stmt* prepared(Form form, std::string_view key, const auto& whole_sql);
  void execute(sqlite3_stmt* statement, Values params, const RowHandler& handler);
  /// The last two of `params` are the ends of the range.
  void run_for_range(std::string_view sql, sqlite3_stmt* for_key, Values params, const RowHandler& handler);
  void write_rows(Form form, const Table& table, Values cells);
  void check(int code) const;
  /// Throws if the database or its WAL is no longer at its path, where nobody would find what is written.
  void require_in_place();

  std::string path_;  ///< For messages.
  StoreFile file_;
  std::optional<FileId> wal_;
  RowsInMemory rows_;
  RowSink sink_;
  std::unique_ptr<sqlite3, Close> db_;
  std::unordered_map<std::string, std::array<Statement, 5>, Hash, std::equal_to<>> statements_;
  std::vector<Value> row_;
};

}  // namespace detent::store
