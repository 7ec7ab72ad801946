#pragma once

#include <unordered_map>

#include "store/db/cells.hpp"
#include "store/model/fingerprint.hpp"

namespace detent::store {

using CalendarCache = std::unordered_map<std::string, Calendar>;

/// detent_calendars, with a cache of parsed calendars that outlasts the transaction.
class CalendarTable {
 public:
  CalendarTable(Connection& connection, CalendarCache& cache) : connection_(connection), cache_(cache) {}

  /// Finds the rules of a service's calendars by name. It is valid for as long as the transaction.
  Calendar::Lookup lookup(const std::string& service);
  /// The union of the calendars in `names`. Throws InvalidInput.
  const Calendar& named(const std::string& service, const std::string& names, const Zone::Lookup& zones);
  /// Of all services, for an empty one.
  std::vector<NamedCalendar> list(std::string_view service);

  /// `declared_as` is zero for an operator's edit, which leaves the stored one.
  void save(const std::string& service, const NamedCalendar& calendar, Fingerprint declared_as);
  void erase(std::string_view service, std::string_view name);
  bool has_changed() const { return has_changed_; }

 private:
  Connection& connection_;
  CalendarCache& cache_;
  bool has_changed_ = false;
};

}  // namespace detent::store
