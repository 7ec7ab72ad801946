#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

/// Copies every row into `target`. Call `require_no_nodes` on the source first. Throws Conflict if the target
/// has a live node, or holds any definition.
CopyCount copy_store(Transaction& source, Transaction& target);

/// Throws Conflict if a node is alive. Dead nodes' claims are recovered here, where their journals are.
void require_no_nodes(Transaction& transaction);

}  // namespace detent::store
