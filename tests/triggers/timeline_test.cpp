#include "times.hpp"

#include <set>

using namespace detent;
using namespace detent::test;

namespace {

/// Planned at noon on 1 March 2027.
std::string times_with(std::string_view text, std::string_view start, std::string_view end, int count) {
  const auto given = [](std::string_view time) {
    return time.empty() ? std::nullopt : std::optional(utc(time));
  };
  return first_times({Schedule::parse(text), Zone::utc(), utc("2027-03-01 12:00"), given(start), given(end)},
                     count);
}

}  // namespace

TEST_CASE("an interval first fires at its start, else after its delay, else at once") {
  CHECK(times_with("every 1h delay 5m", "2027-03-02 08:00", "", 2) == "2027-03-02 08:00, 2027-03-02 09:00");
  CHECK(times_with("every 1h delay 5m repeat 1", "", "", 3) == "2027-03-01 12:05, 2027-03-01 13:05, never");
  CHECK(times_with("every 1h", "", "", 1) == "2027-03-01 12:00");
}

TEST_CASE("a start in the past sets only the phase") {
  CHECK(times_with("every 1h", "2020-01-01 00:20", "", 1) == "2027-03-01 12:20");
  CHECK(times_with("every month", "2020-01-31 09:00", "", 1) == "2027-03-31 09:00");
  CHECK(times_with("every 1h repeat 3", "2027-03-01 09:20", "", 2) == "2027-03-01 12:20, never");
  CHECK(times_with("0 0 * * *", "2020-01-01", "", 1) == "2027-03-02 00:00");
  for (const char* text : {"in 5m", "1h after each run delay 5m", "every 1h delay 5m from startup"}) {
    CHECK(times_with(text, "2020-01-01 00:20", "", 1) == "2027-03-01 12:05");
  }
}

TEST_CASE("start and end are inclusive") {
  CHECK(times_with("@daily", "2027-04-01", "2027-04-02", 3) == "2027-04-01 00:00, 2027-04-02 00:00, never");
  CHECK(times_with("at 2027-05-01", "", "2027-04-02", 1) == "never");
}

TEST_CASE("an at schedule gives its instant even if it is past, in the timeline's zone") {
  CHECK(first_times("at 2020-01-01 09:00", "2027-03-01", 2, "Asia/Tokyo") == "2020-01-01 09:00, never");
  CHECK(first_times("at 2020-01-01 09:00Z", "2027-03-01", 1, "Asia/Tokyo") == "2020-01-01 18:00");
}

TEST_CASE("a fixed delay follows each run, waits out a calendar, and stops at its end") {
  const Schedule schedule = Schedule::parse("10m after each run");
  const Calendar nights = Calendar::parse("daily 22:00-06:00");
  const Timeline timeline{schedule, Zone::utc(), utc("2027-03-01 05:00"), {}, utc("2027-03-02 12:00"),
                          &nights};
  CHECK(first_times(timeline, 2) == "2027-03-01 06:00, never");
  CHECK(timeline.after_run(utc("2027-03-01 12:03")) == utc("2027-03-01 12:13"));
  CHECK(timeline.after_run(utc("2027-03-01 21:55")) == utc("2027-03-02 06:00"));
  CHECK(!timeline.after_run(utc("2027-03-02 11:55")));
}

TEST_CASE("jitter shifts every time, even past the end") {
  const Schedule schedule = Schedule::parse("@hourly");
  const Timeline timeline{schedule, Zone::utc(), utc("2027-03-01"), {}, utc("2027-03-01 01:00"),
                          nullptr,  90s};
  CHECK(first_times(timeline, 3) == "2027-03-01 00:01:30, 2027-03-01 01:01:30, never");
}

TEST_CASE("jitter offsets are spread out, and never change") {
  std::set<std::int64_t> seconds;
  for (int i = 0; i < 1000; ++i)
    seconds.insert(jitter_offset("default", "job" + std::to_string(i), 1min) / 1s);
  CHECK(seconds.size() == 60);
  CHECK(*seconds.rbegin() == 59);
  CHECK(jitter_offset("billing", "报表", 1h) == 1649084ms);
  CHECK(jitter_offset("billing", "报表", 0s) == 0s);
}

TEST_CASE("centuries of times are counted and searched without a walk") {
  const Instant from = utc("2027-01-01");
  const Instant to = utc("2527-01-01");
  for (const std::string text : {"every 1s", "* * * * * ?", "every 1s from 00:00 to 24:00"}) {
    CAPTURE(text);
    const Schedule schedule = Schedule::parse(text);
    const Timeline timeline{schedule, Zone::named("America/New_York"), from};
    CHECK(timeline.count_between(from, to, 10) == (to - from) / 1s);
    CHECK(timeline.last_between(from, to + 999ms) == to);
  }
}

TEST_CASE("the ends of time cause no overflow") {
  const Calendar weekends = Calendar::parse("weekdays sat, sun");
  for (const std::string text :
       {"every 1ms", "every 36525d delay 36525d repeat 1000000000000", "every 100 years", "* * * * * ?",
        "every 1h from 22:00 to 06:00", "at 9999-12-31 23:59"}) {
    CAPTURE(text);
    const Schedule schedule = Schedule::parse(text);
    Timeline timeline{schedule, Zone::named("Pacific/Auckland"), Instant::min(), Instant::min(),
                      Instant::max()};
    const std::optional<Instant> last = timeline.last_between(Instant::min(), Instant::max());
    CHECK(last > utc("9900-01-01"));
    CHECK(!timeline.next_after(last.value_or(Instant())));
    timeline.calendar = &weekends;
    timeline.jitter = Duration::max();
    CHECK(!timeline.next_after(Instant::max()));
  }
}
