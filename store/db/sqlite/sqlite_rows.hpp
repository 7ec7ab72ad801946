#pragma once

#include "store/db/connection.hpp"

struct sqlite3;

namespace detent::store {

/// Rows in memory that SQLite reads as the table `detent_rows`, with columns `c0`, `c1` and so on. Selecting
/// a batch from here costs far less than binding its values.
struct RowsInMemory {
  static constexpr std::size_t most_columns = 200;

  Values cells;
  std::size_t width = 1;

  /// `c0, c1` and so on.
  static std::string columns(std::size_t count);

  /// This must outlive the connection's statements. Returns SQLite's result code.
  int show_to(sqlite3* db);
};

}  // namespace detent::store
