#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

std::vector<Instant> missing_times(Transaction& transaction, const Target& target, Instant from, Instant to,
                                   const BackfillOptions& options);
std::vector<RunId> backfill(Transaction& transaction, const Target& target, Instant from, Instant to,
                            const BackfillOptions& options);

}  // namespace detent::store
