#include "calendars.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "check.hpp"
#include "store/firing/next_time.hpp"

namespace detent::store {

void store_calendar(Transaction& transaction, const std::string& service, const NamedCalendar& calendar,
                    Put put, ChangeCount& count) {
  validate_name("service", service);
  validate_name("calendar", calendar.name);
  if (calendar.name.find_first_of(",;") != std::string::npos) {
    throw InvalidInput(fmt::format("the calendar's name '{}' holds a comma or a semicolon", calendar.name));
  }
  if (!is_text(calendar.rules)) throw InvalidInput("the calendar's rules are not UTF-8 text");
  const auto old = transaction.calendars().lookup(service)(calendar.name);
  ++(!old ? count.added : (old == calendar.rules && put != Put::declare ? count.unchanged : count.changed));
  transaction.calendars().save(service, calendar, put == Put::declare ? fingerprint(calendar) : 0);
}

std::optional<std::string> apply_calendars(Transaction& transaction, const std::string& service) {
  for (const NamedCalendar& calendar : transaction.calendars().list(service)) {
    Calendar::named(calendar.name, transaction.calendars().lookup(service));
  }
  std::optional<std::string> made_invalid;
  const auto users = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE service = ?1 AND calendar IS NOT NULL ORDER BY id", {service});
  transaction.triggers().for_each(users, [&](TriggerRow& row) {
    const std::string old_problem = row.problem;
    const auto old_next = row.progress.next;
    recheck(transaction, row);
    if (old_problem.empty() && !row.problem.empty() && row.presence == Presence::present)
      made_invalid = row.name;
    if (old_problem.empty() && row.problem.empty())
      replan_in_phase(transaction, row, Timing::of(transaction, row));
    // An overdue time may be waiting for the old calendar to open.
    if (row.problem == old_problem && row.progress.next == old_next &&
        !(old_next && old_next < transaction.now()))
      return transaction.triggers().save_progress(row);  // Dates the plan, for a clock that goes back.
    transaction.triggers().save(row);
  });
  return made_invalid;
}

ChangeCount replace_calendar(Transaction& transaction, const NamedCalendar& calendar) {
  ChangeCount count;
  store_calendar(transaction, calendar.service, calendar, Put::replace, count);
  if (count.unchanged == 0) apply_calendars(transaction, calendar.service);
  return count;
}

void remove_calendar(Transaction& transaction, const std::string& service, std::string_view name) {
  if (!transaction.calendars().lookup(service)(name)) {
    throw NotFound(fmt::format("there is no calendar '{}' in service '{}'", name, service));
  }
  transaction.calendars().erase(service, name);
  std::optional<std::string> user;
  try {
    user = apply_calendars(transaction, service);
  } catch (const InvalidInput&) {
    throw Conflict(fmt::format("another calendar builds on '{}'", name));
  }
  if (user) throw Conflict(fmt::format("trigger '{}' uses calendar '{}'", *user, name));
}

}  // namespace detent::store
