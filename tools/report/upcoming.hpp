#pragma once

#include <detent/records.hpp>

#include <span>
#include <stop_token>

// What a schedule means, and when it fires next. Each list is cut short where the schedule runs out. A
// calendar can make each time slow to find, so `stop` cuts a trigger's short too.

namespace detent::report {

/// The schedule in plain words, or nothing if it cannot be understood.
std::string meaning(std::string_view schedule);

/// The times strictly later than `after` of a schedule that is planned at `after`.
std::vector<Instant> next_times(const Schedule& schedule, const Zone& zone, Instant after, std::size_t count);

/// A stored trigger's coming times, from its stored next time on; none if it has no next time.
/// `calendars` holds at least its service's. Throws InvalidInput if the trigger cannot be understood.
std::vector<Instant> next_times(const TriggerInfo& info, std::span<const NamedCalendar> calendars,
                                std::size_t count, const std::stop_token& stop = {});

/// The first times of a trigger that would be added at `now`. Throws InvalidInput.
std::vector<Instant> first_times(const Trigger& trigger, std::span<const NamedCalendar> calendars,
                                 Instant now, std::size_t count, const std::stop_token& stop = {});

}  // namespace detent::report
