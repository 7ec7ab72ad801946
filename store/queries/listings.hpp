#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

std::vector<TaskInfo> list_tasks(Transaction& transaction, const Target& target, std::int64_t skip,
                                 std::int64_t limit);
std::vector<TriggerInfo> list_triggers(Transaction& transaction, const TriggerQuery& query);
std::vector<ServiceInfo> list_services(Transaction& transaction);
std::vector<NodeInfo> list_nodes(Transaction& transaction);

}  // namespace detent::store
