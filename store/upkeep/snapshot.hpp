#pragma once

#include "store/db/database.hpp"

namespace detent::store {

/// A private copy of an older store as it is now, in the current format. It is how such a store is read
/// without being migrated. It has one connection, and must not outlive `database`.
std::unique_ptr<Database> take_snapshot(const Database& database, Connection& connection);

}  // namespace detent::store
