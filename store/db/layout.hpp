#pragma once

#include <map>

#include "connection.hpp"
#include "dialect.hpp"

// The tables that a store really has, whatever its format, and copying their rows.

namespace detent::store {

struct Column {
  std::string name;
  bool is_integer = false;
  bool is_key = false;
};
using Columns = std::vector<Column>;

/// Of those of `tables` that exist, by name.
std::map<std::string, Columns> read_layout(Connection& connection, const Dialect& dialect,
                                           std::span<const std::string> tables);

/// Adds every row of a table to its namesake in another database.
void copy_rows(Connection& from, Connection& to, const std::string& table, const Columns& columns);

}  // namespace detent::store
