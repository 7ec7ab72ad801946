#include <fmt/format.h>
#include <detent/error.hpp>

#include "base/utf8.hpp"
#include "define.hpp"
#include "planning.hpp"
#include "queries.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {

void store_calendar(Transaction& transaction, const std::string& service, const NamedCalendar& calendar,
                    Put put, ChangeCount& count) {
  validate_name("service", service);
  validate_name("calendar", calendar.name);
  if (calendar.name.find_first_of(",;") != std::string::npos) {
    throw InvalidInput(fmt::format("the calendar's name '{}' holds a comma or a semicolon", calendar.name));
  }
  if (!is_text(calendar.rules)) throw InvalidInput("the calendar's rules are not UTF-8 text");
  const auto old = calendar_lookup(transaction, service)(calendar.name);
  ++(!old ? count.added : (old == calendar.rules && put != Put::declare ? count.unchanged : count.changed));
  transaction.db().query(
      "INSERT INTO detent_calendars VALUES (?1, ?2, ?3, ?4) ON CONFLICT (service, name) DO UPDATE "
      "SET rules = ?3, declared_as = coalesce(nullif(excluded.declared_as, 0), detent_calendars.declared_as)",
      {service, calendar.name, calendar.rules, put == Put::declare ? fingerprint(calendar) : 0});
  transaction.calendars_changed();
}

void erase_calendar(Transaction& transaction, std::string_view service, std::string_view name) {
  transaction.db().query("DELETE FROM detent_calendars WHERE service = ?1 AND name = ?2", {service, name});
  transaction.calendars_changed();
}

std::optional<std::string> apply_calendars(Transaction& transaction, const std::string& service) {
  for (const NamedCalendar& calendar : list_calendars(transaction, service)) {
    Calendar::named(calendar.name, calendar_lookup(transaction, service));
  }
  std::optional<std::string> spoilt;
  const auto users = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE service = ?1 AND calendar IS NOT NULL ORDER BY id", {service});
  for_each_trigger(transaction, users, [&](TriggerRow& row) {
    const std::string old_problem = row.problem;
    const auto old_next = row.progress.next;
    recheck(transaction, row);
    if (old_problem.empty() && !row.problem.empty() && row.presence == Presence::present) spoilt = row.name;
    if (old_problem.empty() && row.problem.empty()) reshape(transaction, row, Timing::of(transaction, row));
    if (row.problem == old_problem && row.progress.next == old_next) return;
    transaction.save(row);
  });
  return spoilt;
}

ChangeCount replace_calendar(Transaction& transaction, const NamedCalendar& calendar) {
  ChangeCount count;
  store_calendar(transaction, calendar.service, calendar, Put::replace, count);
  if (count.unchanged == 0) apply_calendars(transaction, calendar.service);
  return count;
}

void remove_calendar(Transaction& transaction, const std::string& service, std::string_view name) {
  if (!calendar_lookup(transaction, service)(name)) {
    throw NotFound(fmt::format("there is no calendar '{}' in service '{}'", name, service));
  }
  erase_calendar(transaction, service, name);
  std::optional<std::string> user;
  try {
    user = apply_calendars(transaction, service);
  } catch (const InvalidInput&) {
    throw Conflict(fmt::format("another calendar builds on '{}'", name));
  }
  if (user) throw Conflict(fmt::format("trigger '{}' uses calendar '{}'", *user, name));
}

}  // namespace detent::store
