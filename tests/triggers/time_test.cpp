#include "times.hpp"

using namespace detent;
using namespace detent::test;

TEST_CASE("durations as people spell them") {
  for (const std::string text : {"90m", "1h30m", "1H 30M", "1.5h", "PT1H30M", "pt90m", "90 min",
                                 "5400 Seconds", "1 hour and 30 minutes", "1 hr, 30 mins", " 90\u00a0m\r\n",
                                 "９０ｍ", "\u300090分钟", "01:30:00", "5400000ms", "0.0625d", "+90m"}) {
    CAPTURE(text);
    CHECK(parse_duration(text) == 90min);
  }
  CHECK(parse_duration("0") == 0ms);
  CHECK(parse_duration(".25s") == 250ms);
  CHECK(parse_duration("P1DT2H") == 26h);
  CHECK(parse_duration("2w") == 14 * 24h);
}

TEST_CASE("a duration that is unclear or out of range is refused with the cause") {
  check_refused(parse_duration, {{"", "expected a duration"},
                                 {"60", "has no unit"},
                                 {"1h30", "has no unit"},
                                 {"1.5", "has no unit"},
                                 {"5 parsecs", "unknown unit 'parsecs'"},
                                 {"-5m", "negative"},
                                 {"1,5h", "comma"},
                                 {"05:00", "hours or minutes"},
                                 {"1 month", "vary in length"},
                                 {"P1M", "vary in length"},
                                 {"PT", "PT5M"},
                                 {"5m 5m", "each once"},
                                 {"0.1ms", "millisecond"},
                                 {"36526d", "100 years"},
                                 {"99999999999999999999s", "100 years"},
                                 {std::string(300, '1'), "the limit is 256"}});
}

TEST_CASE("a formatted duration reads back") {
  CHECK(format_duration(0ms) == "0s");
  CHECK(format_duration(90min) == "1h30m");
  CHECK(format_duration(-1500ms) == "-1s500ms");
  for (Duration duration = 1ms; duration < 36525 * 24h; duration = duration * 3 + 1ms) {
    CHECK(parse_duration(format_duration(duration)) == duration);
  }
}

TEST_CASE("instants as people spell them") {
  const Zone shanghai = Zone::named("Asia/Shanghai");
  const Instant expected = std::chrono::sys_days(2027y / 3 / 1) + 1h;
  for (const std::string text :
       {"2027-03-01T09:00:00", "2027-03-01 09:00", "2027/03/01 9:00", "2027.3.1 9am", "2027-03-01t01:00:00z",
        "2027-03-01 01:00 UTC", "2027-03-01 09:00:00+0800", "2027-03-01 09:00:00+08",
        "2027-03-01 01:00:00.000Z", "2027-02-28T21:30:00,0-03:30", "20270301T010000Z",
        "2027-03-01\u00a009:00", "２０２７－０３－０１　０９：００", "1 March 2027 09:00",
        "Mar 1, 2027 at 9:00 AM", "Mon, 01 Mar 2027 01:00:00 GMT", "2027-03-01 09:00 GMT+8",
        "2027-02-28T24:00-01:00"}) {
    CAPTURE(text);
    CHECK(parse_instant(text, shanghai) == expected);
  }
  CHECK(parse_instant("2027-03-01", shanghai) == expected - 9h);
  CHECK(parse_instant("2027-03-01T09:00:00.123456789", shanghai) == expected + 123ms);
}

TEST_CASE("an instant that is unclear or impossible is refused with the cause") {
  check_refused(utc, {{"01/02/2027", "ambiguous"},
                      {"27-03-01", "ambiguous"},
                      {"tomorrow", "a date such as"},
                      {"1803862800", "a date such as"},
                      {"2027-02-29", "February 2027 has no day 29"},
                      {"2027-13-01", "month '13'"},
                      {"2027-03-01 25:00", "hour '25'"},
                      {"2027-03-01 9", "a time of day"},
                      {"2027-03-01 9.30", "a time of day"},
                      {"2027-03-01-09:00", "unexpected"},
                      {"2027-03-01 09:00 CST", "an offset"},
                      {"9999-12-31 23:00-03:00", "years 1 to 9999"},
                      {"Tue 2027-03-01", "not a Tuesday"}});
}

TEST_CASE("a local time that repeats is its first pass, and one that is skipped is the end of the gap") {
  const Zone berlin = Zone::named("Europe/Berlin");
  CHECK(parse_instant("2027-10-31 02:30", berlin) == utc("2027-10-31 00:30"));
  CHECK(parse_instant("2027-03-28 02:30", berlin) == utc("2027-03-28 01:00"));
}

TEST_CASE("formatted instants") {
  const Instant instant = utc("2027-03-01 01:00");
  CHECK(format_instant(instant, Zone::utc()) == "2027-03-01T01:00:00+00:00");
  CHECK(format_instant(instant + 50ms, Zone::named("America/St_Johns")) == "2027-02-28T21:30:00.050-03:30");
  CHECK(format_local(instant + 50ms, Zone::named("Asia/Shanghai")) == "Mon 2027-03-01 09:00:00 CST");
  CHECK(format_instant(utc("1969-12-31 23:59:59.999"), Zone::utc()) == "1969-12-31T23:59:59.999+00:00");
  const Instant old = utc("1850-01-01");
  CHECK(utc(format_instant(old, Zone::named("America/New_York"))) == old);
}
