#pragma once

#include <exception>

#include "store/db/connection.hpp"

struct sqlite3;
struct sqlite3_context;
struct sqlite3_value;

namespace detent::store {

Value value_of(sqlite3_value* value);

/// Takes a query's rows as the arguments of an SQL function, which costs far less than stepping through them
/// and asking for each column.
class RowSink {
 public:
  /// A statement that gives the rows of `query` to the sink.
  static std::string fed_by(std::string_view query, std::size_t columns);

  /// This must outlive the connection's statements. Returns SQLite's result code.
  int show_to(sqlite3* db);

  /// `execute` runs such a statement. It throws what `handler` throws.
  void drain(const RowHandler& handler, const std::function<void()>& execute);

 private:
  static void take(sqlite3_context* context, int count, sqlite3_value** values);

  const RowHandler* handler_ = nullptr;
  std::vector<Value> row_;
  std::exception_ptr error_;
};

}  // namespace detent::store
