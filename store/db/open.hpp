#pragma once

#include "database.hpp"

namespace detent::store {

/// Opens a file, `:memory:` or a URL. Throws StoreError, having changed nothing, for a missing, newer,
/// foreign or damaged database.
std::unique_ptr<Database> open_database(const std::string& location, const Opening& opening);

/// How `open_database` opens `postgresql://` URLs. The PostgreSQL component sets it.
using DatabaseOpener = std::unique_ptr<Database> (*)(const std::string& url, const Opening& opening);
void set_postgres_opener(DatabaseOpener opener);

}  // namespace detent::store
