#pragma once

#include "transaction.hpp"

namespace detent::store {

/// Copies every row into the store at `destination`, which is made if need be, in one transaction. Throws
/// Conflict if a node is alive on either, or if the destination holds any definition.
CopyCount copy_store(Transaction& source, const std::string& destination);

}  // namespace detent::store
