#pragma once

#include "put.hpp"

namespace detent::store {

/// Follow it, or an `erase`, with `apply_calendars`.
void store_calendar(Transaction& transaction, const std::string& service, const NamedCalendar& calendar,
                    Put put, ChangeCount& count);
/// Checks the service's calendars, and replans the triggers that use any. Returns one that this left invalid.
std::optional<std::string> apply_calendars(Transaction& transaction, const std::string& service);

ChangeCount replace_calendar(Transaction& transaction, const NamedCalendar& calendar);
void remove_calendar(Transaction& transaction, const std::string& service, std::string_view name);

}  // namespace detent::store
