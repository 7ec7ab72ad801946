#pragma once

#include "transaction.hpp"

namespace detent::store {

std::vector<TaskInfo> list_tasks(Transaction& transaction, const Target& target, std::int64_t skip,
                                 std::int64_t limit);
std::vector<TriggerInfo> list_triggers(Transaction& transaction, const TriggerQuery& query);
std::vector<NamedCalendar> list_calendars(Transaction& transaction, std::string_view service);
std::vector<ServiceInfo> list_services(Transaction& transaction);

}  // namespace detent::store
