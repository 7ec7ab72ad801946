#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

std::vector<Run> list_runs(Transaction& transaction, const RunQuery& query);

}  // namespace detent::store
