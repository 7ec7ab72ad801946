#pragma once

#include "store/db/database.hpp"

namespace detent::store {

/// Opens a file, or `:memory:`.
std::unique_ptr<Database> open_sqlite(const std::string& path, const Opening& opening);

/// An empty database that goes with its one connection. What does not fit in memory is in a nameless file.
std::unique_ptr<Database> open_temporary_sqlite();

}  // namespace detent::store
