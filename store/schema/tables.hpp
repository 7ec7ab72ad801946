#pragma once

#include "store/db/connection.hpp"
#include "store/db/dialect.hpp"

namespace detent::store {

/// Detent's own tables. Users may keep others beside them.
std::span<const std::string> table_names();

// Each makes what the current format has and the store lacks, so they serve a new store and a migration
// alike.

/// Also the columns of the tables of fields. Any other new column needs a step in the migration.
void create_tables(Connection& connection, const Dialect& dialect);
void create_indexes(Connection& connection);

}  // namespace detent::store
