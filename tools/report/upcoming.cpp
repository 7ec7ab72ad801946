#include "report/upcoming.hpp"

#include <detent/error.hpp>

namespace detent::report {
namespace {

std::vector<Instant> walk(const Timeline& timeline, std::optional<Instant> time, std::size_t count,
                          const std::stop_token& stop = {}) {
  std::vector<Instant> times;
  while (time && times.size() < count && !stop.stop_requested()) {
    times.push_back(*time);
    if (times.size() < count) time = timeline.next_after(*time);
  }
  return times;
}

/// From `next` on, or from the trigger's first time.
std::vector<Instant> trigger_times(const Trigger& trigger, std::span<const NamedCalendar> calendars,
                                   Instant anchor, std::optional<Instant> next, std::size_t count,
                                   const std::stop_token& stop) {
  std::optional<Calendar> calendar;
  if (!trigger.calendar.empty()) {
    calendar = Calendar::named(trigger.calendar, [&](std::string_view name) -> std::optional<std::string> {
      for (const auto& named : calendars) {
        if (named.service == trigger.service && named.name == name) return named.rules;
      }
      return std::nullopt;
    });
  }
  const Schedule schedule = Schedule::parse(trigger.schedule);
  const std::string& name = trigger.name.empty() ? trigger.task : trigger.name;
  const Timeline timeline{.schedule = schedule,
                          .zone = trigger.zone.empty() ? Zone::local() : Zone::named(trigger.zone),
                          .anchor = anchor,
                          .start = trigger.start,
                          .end = trigger.end,
                          .calendar = calendar ? &*calendar : nullptr,
                          .jitter = jitter_offset(trigger.service, name, trigger.jitter)};
  return walk(timeline, next ? next : timeline.first(), count, stop);
}

}  // namespace

std::string meaning(std::string_view schedule) {
  try {
    return Schedule::parse(schedule).describe();
  } catch (const InvalidInput&) {
    return {};
  }
}

std::vector<Instant> next_times(const Schedule& schedule, const Zone& zone, Instant after,
                                std::size_t count) {
  const Timeline timeline{.schedule = schedule, .zone = zone, .anchor = after};
  return walk(timeline, timeline.next_after(after), count);
}

std::vector<Instant> next_times(const TriggerInfo& info, std::span<const NamedCalendar> calendars,
                                std::size_t count, const std::stop_token& stop) {
  if (!info.next_fire_time) return {};
  return trigger_times(info.trigger, calendars, info.anchor, info.next_fire_time, count, stop);
}

std::vector<Instant> first_times(const Trigger& trigger, std::span<const NamedCalendar> calendars,
                                 Instant now, std::size_t count, const std::stop_token& stop) {
  return trigger_times(trigger, calendars, now, std::nullopt, count, stop);
}

}  // namespace detent::report
