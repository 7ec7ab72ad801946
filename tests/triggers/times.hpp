#pragma once

#include <detent/error.hpp>
#include <detent/timeline.hpp>

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

template <>
struct doctest::StringMaker<std::optional<detent::Instant>> {
  static String convert(const std::optional<detent::Instant>& time) {
    return time ? detent::format_instant(*time, detent::Zone::utc()).c_str() : "never";
  }
};

template <>
struct doctest::StringMaker<detent::Instant> : StringMaker<std::optional<detent::Instant>> {};

namespace detent::test {

using namespace std::chrono_literals;

inline Instant utc(std::string_view text) { return parse_instant(text, Zone::utc()); }

/// `time` and those that follow it, as `2027-03-01 09:00` in `zone`; "never" where they run out.
inline std::string listed_from(const Timeline& timeline, std::optional<Instant> time, int count,
                               const Zone& zone) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    if (i > 0) text += ", ";
    if (!time) return text + "never";
    const std::string shown = format_local(*time, zone).substr(4, 19);
    text += shown.ends_with(":00") ? shown.substr(0, 16) : shown;
    time = timeline.next_after(*time);
  }
  return text;
}

/// The first times, on the timeline's own clock.
inline std::string first_times(const Timeline& timeline, int count) {
  return listed_from(timeline, timeline.first(), count, timeline.zone);
}

inline std::string first_times(std::string_view text, std::string_view anchor, int count,
                               std::string_view zone_name = "UTC") {
  const Schedule schedule = Schedule::parse(text);
  const Zone zone = Zone::named(zone_name);
  return first_times({schedule, zone, parse_instant(anchor, zone)}, count);
}

/// The times after an instant, in UTC.
inline std::string times_after(std::string_view text, std::string_view zone, std::string_view after,
                               int count) {
  const Schedule schedule = Schedule::parse(text);
  const Timeline timeline{schedule, Zone::named(zone), utc(after)};
  return listed_from(timeline, timeline.next_after(utc(after)), count, Zone::utc());
}

struct Refusal {
  std::string text;
  std::string cause;
};

/// Checks that `read` refuses each text with a message that holds its cause.
template <class Read>
void check_refused(const Read& read, const std::vector<Refusal>& refusals) {
  for (const Refusal& refusal : refusals) {
    std::string message = "accepted";
    try {
      read(refusal.text);
    } catch (const InvalidInput& error) {
      message = error.what();
    }
    INFO(refusal.text.substr(0, 100), " -> ", message);
    CHECK(message.contains(refusal.cause));
  }
}

}  // namespace detent::test
