#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

std::vector<Run> list_runs(Transaction& transaction, const RunQuery& query);

/// From when the target's history is whole. Nothing, if none of it has been pruned.
std::optional<Instant> history_start(Transaction& transaction, const Target& target);

}  // namespace detent::store
