#pragma once

#include "store/tables/transaction.hpp"

// Runs that an operator starts, repeats or stops.

namespace detent::store {

RunId fire(Transaction& transaction, const Target& target, const Params& params);
int redo(Transaction& transaction, RunId run, IfSucceeded if_succeeded);
/// Returns the attempt's seq if a node holds it, and has been told to stop it.
std::optional<Id> cancel(Transaction& transaction, RunId run);

/// False once an attempt has succeeded, its task cannot run, its trigger has been removed, or its one-shot
/// has been re-armed.
bool is_still_wanted(Transaction& transaction, const Run& run);

}  // namespace detent::store
