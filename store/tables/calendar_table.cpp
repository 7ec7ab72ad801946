#include "calendar_table.hpp"

namespace detent::store {

Calendar::Lookup CalendarTable::lookup(const std::string& service) {
  return [this, service](std::string_view name) {
    std::optional<std::string> rules;
    connection_.query("SELECT rules FROM detent_calendars WHERE service = ?1 AND name = ?2", {service, name},
                      [&](Values row) { rules = row[0].text(); });
    return rules;
  };
}

const Calendar& CalendarTable::named(const std::string& service, const std::string& names,
                                     const Zone::Lookup& zones) {
  const std::string key = service + "/" + names;
  if (const auto found = cache_.find(key); found != cache_.end()) return found->second;
  return cache_.emplace(key, Calendar::named(names, lookup(service), zones)).first->second;
}

std::vector<NamedCalendar> CalendarTable::list(std::string_view service) {
  std::vector<NamedCalendar> calendars;
  connection_.query(
      "SELECT service, name, rules FROM detent_calendars WHERE service = coalesce(?1, service) "
      "ORDER BY service, name",
      {service}, [&](Values row) {
        NamedCalendar& calendar = calendars.emplace_back();
        read_cells(row, std::tie(calendar.service, calendar.name, calendar.rules));
      });
  return calendars;
}

void CalendarTable::save(const std::string& service, const NamedCalendar& calendar, Fingerprint declared_as) {
  has_changed_ = true;
  cache_.clear();
  connection_.query(
      "INSERT INTO detent_calendars VALUES (?1, ?2, ?3, ?4) ON CONFLICT (service, name) DO UPDATE "
      "SET rules = ?3, declared_as = coalesce(nullif(excluded.declared_as, 0), detent_calendars.declared_as)",
      {service, calendar.name, calendar.rules, declared_as});
}

void CalendarTable::erase(std::string_view service, std::string_view name) {
  has_changed_ = true;
  cache_.clear();
  connection_.query("DELETE FROM detent_calendars WHERE service = ?1 AND name = ?2", {service, name});
}

}  // namespace detent::store
