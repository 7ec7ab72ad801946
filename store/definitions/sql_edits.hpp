#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

/// Checks and plans what operators have written to the views. Unless a node was `watching`, and so sees an
/// edit at once, a new schedule counts from the time of its edit.
void apply_sql_edits(Transaction& transaction, bool watching);

}  // namespace detent::store
