#pragma once

#include <generator>

#include "store/db/connection.hpp"

// Values in PostgreSQL's binary formats, which cost the server far less to read than text.

namespace detent::store::postgres {

/// The numbers are PostgreSQL's.
enum class Type : unsigned {
  boolean = 16,
  name = 19,
  int8 = 20,
  int4 = 23,
  text = 25,
  text_array = 1009,
  int8_array = 1016,
};

struct Parameter {
  Type type = Type::text;
  std::optional<std::string> bytes;  ///< Nothing for NULL.

  static Parameter of(const Value& value);
};
using Parameters = std::vector<Parameter>;

/// A value of a result. Throws StoreError for a type that is neither a whole number nor text.
Value decode(Type type, std::string_view bytes);

/// Whole rows, one after the other. The first column is the key.
struct Batch {
  Values cells;
  std::size_t width = 1;

  std::size_t size() const { return cells.size() / width; }
  const Value& at(std::size_t row, std::size_t column) const { return cells[row * width + column]; }

  /// An array, or NULL if every value is.
  Parameter column(std::size_t index) const;
  /// The columns that are not NULL throughout.
  std::vector<std::size_t> filled_columns() const;
  /// What `COPY FROM STDIN (FORMAT binary)` reads for those columns. It comes in pieces, so that the server
  /// reads one while the next is made.
  std::generator<std::string> copy_data(std::span<const std::size_t> columns) const;

  /// Calls `on_range` with each long stretch of rows whose keys are consecutive integers, and which differ
  /// in nothing but integers. The server goes through those in one pass. Returns the other rows.
  std::vector<Value> take_ranges(const std::function<void(const Batch&)>& on_range) const;
};

}  // namespace detent::store::postgres
