#pragma once

#include "store/cluster/coverage.hpp"

namespace detent::store {

/// The triggers that answer a query, in its order.
std::vector<Id> find_triggers(Transaction& transaction, const TriggerQuery& query, const Coverage& coverage);

}  // namespace detent::store
