#pragma once

#include "store/tables/transaction.hpp"

// Runs that an operator starts, repeats or stops.

namespace detent::store {

RunId fire(Transaction& transaction, const Target& target, const Params& params);
int redo(Transaction& transaction, RunId run, IfSucceeded if_succeeded);
/// Returns the attempt's seq if a node holds it, and has been told to stop it.
std::optional<Id> cancel(Transaction& transaction, RunId run);

}  // namespace detent::store
