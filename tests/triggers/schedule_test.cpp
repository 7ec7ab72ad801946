#include "times.hpp"

using namespace detent;
using namespace detent::test;
using Kind = Schedule::Kind;

TEST_CASE("every form has its kind, and is explained in plain words") {
  struct Form {
    std::string text;
    Kind kind;
    std::string words;
  };
  const std::vector<Form> forms = {
      {"* * * * * ?", Kind::cron, "every second"},
      {"*/5 * * * *", Kind::cron, "every 5 minutes"},
      {"*/25 * * * *", Kind::cron, "at minutes 0, 25 and 50 of every hour"},
      {"@hourly", Kind::cron, "every hour"},
      {"0 */2 * * *", Kind::cron, "every 2 hours"},
      {"0 4,7 * * *", Kind::cron, "at 04:00 and 07:00 every day"},
      {"0 0/15 9-17 ? * MON-FRI", Kind::cron, "every 15 minutes from 09:00 to 17:45 on weekdays"},
      {"@monthly", Kind::cron, "at 00:00 on the 1st of every month"},
      {"0 0 13 * 5", Kind::cron, "at 00:00 on the 13th of every month and also on Friday"},
      {"0 0 18 LW 3,9 ?", Kind::cron, "at 18:00 on the last weekday of March and September"},
      {"0 0 10 ? * 6#3 2030", Kind::cron, "at 10:00 on the third Friday of every month in 2030"},
      {"Daily 17:30, 9:00:15", Kind::cron, "at 09:00:15 and 17:30 every day"},
      {"daily at 9pm on sat,sun", Kind::cron, "at 21:00 on weekends"},
      {"every monday at 09:00", Kind::cron, "at 09:00 on Monday"},
      {"weekdays at 09:00", Kind::cron, "at 09:00 on weekdays"},
      {"on Sundays 9am and 5pm", Kind::cron, "at 09:00 and 17:00 on Sunday"},
      {"every mondays at 09:00", Kind::cron, "at 09:00 on Monday"},
      {"Mon..Thu 06:30", Kind::cron, "at 06:30 on Monday to Thursday"},
      {"every day 02:00", Kind::calendar_interval, "every day at 02:00"},
      {"every week 9pm repeat 1", Kind::calendar_interval, "every week at 21:00, 2 times in all"},
      {"at 2027-03-01T09:00:00Z", Kind::at, "once, on 2027-03-01 at 09:00 UTC"},
      {"in 30m", Kind::interval, "once, after 30 minutes"},
      {"in 30s from startup", Kind::interval, "30 seconds after each startup"},
      {"@reboot", Kind::interval, "at each startup"},
      {"every hour", Kind::interval, "every hour"},
      {"@every 90m", Kind::interval, "every 1 hour 30 minutes, starting after 1 hour 30 minutes"},
      {"every 2d", Kind::interval, "every 2 days"},
      {"every 1 day 6 hours", Kind::interval, "every 1 day 6 hours"},
      {"EVERY  1m repeat 3 delay 5m", Kind::interval,
       "every minute, starting after 5 minutes, 4 times in all"},
      {"every 5 minutes from startup", Kind::interval, "every 5 minutes, starting at each startup"},
      {"every 2 weeks", Kind::calendar_interval, "every 2 weeks at the same local time"},
      {"every month at 09:00", Kind::calendar_interval, "every month at 09:00"},
      {"every 15m from 09:00 to 17:00 on mon-fri", Kind::daily_window,
       "every 15 minutes from 09:00 to 17:00 on weekdays"},
      {"every 1h on weekends", Kind::daily_window, "every hour on weekends"},
      {"30s after each run delay 5m", Kind::fixed_delay,
       "30 seconds after each run ends, starting after 5 minutes"},
      {"after backup", Kind::after, "when backup succeeds"},
      {"after billing/* failed", Kind::after, "when any task of billing fails"},
  };
  for (const Form& form : forms) {
    CAPTURE(form.text);
    const Schedule schedule = Schedule::parse(form.text);
    CHECK(schedule.kind() == form.kind);
    CHECK(schedule.describe() == form.words);
  }
}

TEST_CASE("which schedules are finite, and which count from startup") {
  for (const char* text : {"at 2027-03-01", "in 5m", "every 1m repeat 0", "every month repeat 2"}) {
    CHECK(Schedule::parse(text).is_finite());
    CHECK(!Schedule::parse(text).counts_from_startup());
  }
  for (const char* text : {"every 1m from startup delay 5m", "1m after each run from startup"}) {
    CHECK(!Schedule::parse(text).is_finite());
    CHECK(Schedule::parse(text).counts_from_startup());
  }
  CHECK(Schedule::parse("@reboot").counts_from_startup());
}

TEST_CASE("an after schedule keeps names as they were written") {
  const auto parts = [](std::string_view text) {
    const After after = Schedule::parse(text).after();
    return std::tuple(after.service, after.task, after.outcome);
  };
  using enum After::Outcome;
  CHECK(parts("AFTER Billing/Nightly  Report FAILED ") == std::tuple("Billing", "Nightly  Report", failed));
  CHECK(parts("after * finished") == std::tuple("", "*", finished));
  CHECK(parts("after\u3000日程（一）") == std::tuple("", "日程（一）", succeeded));
  CHECK(parts("after retry-failed") == std::tuple("", "retry-failed", succeeded));
  CHECK(parts("after mail failed succeeded") == std::tuple("", "mail failed", succeeded));
  CHECK(first_times("after backup", "2027-01-01", 1) == "never");
}

TEST_CASE("a bad schedule is refused with the cause") {
  check_refused(Schedule::parse, {{"", "expected a cron expression"},
                                  {"evrey 5m", "did you mean 'every'?"},
                                  {"5m", "'every 5m'"},
                                  {"every 0s", "more than zero"},
                                  {"0 after each run", "more than zero"},
                                  {"every 0 days", "between 1 and"},
                                  {"every 101 years", "between 1 and 100"},
                                  {"every 5", "has no unit"},
                                  {"every 1m repeat -1", "repeat count"},
                                  {"every 1m repeat 99999999999999999999", "repeat count"},
                                  {"every 1m delay 1m delay 2m", "once each"},
                                  {"every 2d at 09:00", "every 2 days at 09:00"},
                                  {"every 25h from 09:00 to 17:00", "at most 24 hours"},
                                  {"every 1h from 09:00", "expected 'to'"},
                                  {"every 1h from 09:00 to 17:00 on mon-fry", "days of the week"},
                                  {"every 1 day 02:00:00", "put 'at' before"},
                                  {"every year 2027", "expected the end"},
                                  {"every day 02:00 at 03:00", "once each"},
                                  {"weekdays", "a time of day"},
                                  {"0 6 * * MON/FRI", "day of week field"},
                                  {"daily 24:00", "00:00"},
                                  {"daily 9", "a time of day"},
                                  {"at 01/02/2027", "ambiguous"},
                                  {"after", "[service/]task"},
                                  {"after billing/ failed", "[service/]task"},
                                  {std::string(70'000, '*'), "the limit is 65536"}});
}

TEST_CASE("another scheduler's spelling is refused with its name and the translation") {
  check_refused(
      Schedule::parse,
      {{"'0 6 * * *'", "quotes"},
       {"\u201cevery 5m\u201d", "quotes"},
       {"CRON_TZ=Europe/Oslo 0 6 * * *", "write '0 6 * * *', and set the zone option to 'Europe/Oslo'"},
       {"TZ=UTC\nH 6 * * *", "and set the zone option to 'UTC'"},
       {"daily 09:00 Asia/Tokyo", "write 'daily 09:00', and set the zone option to 'Asia/Tokyo'"},
       {"H/20 * * * *", "Jenkins's way to spread the load; write '*/20 * * * *', and set the jitter"},
       {"H(10-39)/10 H(2-7) H * THU", "write '10-39/10 2 1 * THU'"},
       {"cron(30 6 ? * 2-6 *)",
        "AWS's cron, which has a year and no seconds; write '0 30 6 ? * 2-6 *', and set the zone"},
       {"30 6 * * ? 2030", "write '0 30 6 * * ? 2030'"},
       {"cron(30 6 * * *)", "write a schedule such as"},
       {"rate(5 minutes)", "AWS rate; write 'every 5 minutes'"},
       {"rate(2 days)", "write 'every 2d'"},
       {"at(2027-03-01T09:00:00)", "write 'at 2027-03-01T09:00:00'"},
       {"PT20M", "ISO 8601 duration; write 'every PT20M'"},
       {"P1M", "write 'every 1 month'"},
       {"R/P1D", "write 'every P1D'"},
       {"R5/2027-03-01T09:00Z/PT1H",
        "write 'every PT1H repeat 4', and set the start option to '2027-03-01T09:00Z'"},
       {"RRULE:FREQ=WEEKLY;BYDAY=MO", "iCalendar"},
       {"Tue *-*-* 06:30:00", "systemd's OnCalendar; write '30 06 * * TUE'"},
       {"OnCalendar=*:0/15", "write '0/15 * * * *'"},
       {"Mon *-*-1..7 4:00", "write 'spring 0 00 4 1-7 * MON'"},
       {"*-02~03 12:00:30", "write '30 00 12 L-2 02 *'"},
       {"2030-*-01 00:00 UTC", "write '0 00 00 01 * * 2030', and set the zone option to 'UTC'"},
       {"Mon *-05~07/1", "systemd's OnCalendar; write a schedule such as"},
       {"weekly", "write '0 0 * * MON'"},
       {"2027-03-01T09:00:00Z", "write 'at 2027-03-01T09:00:00Z'"},
       {"at 09:00 on weekdays", "write 'daily at 09:00 on weekdays'"},
       {"every day at 09:00 and 17:00", "write 'daily at 09:00 and 17:00'"}});
}

TEST_CASE("an interval is elapsed time, and a calendar interval holds the local time") {
  CHECK(first_times("every 1d", "2027-03-27 09:00", 2, "Europe/Berlin") ==
        "2027-03-27 09:00, 2027-03-28 10:00");
  CHECK(first_times("every day", "2027-03-27 09:00", 2, "Europe/Berlin") ==
        "2027-03-27 09:00, 2027-03-28 09:00");

  const Schedule daily = Schedule::parse("every 1 day");
  const Zone amsterdam = Zone::named("Europe/Amsterdam");
  const Timeline timeline{daily, amsterdam, parse_instant("2025-03-01 02:30", amsterdam)};
  CHECK(timeline.next_after(utc("2025-03-30")) == utc("2025-03-30 01:00"));
  CHECK(timeline.next_after(utc("2025-04-01")) == utc("2025-04-01 00:30"));
}

TEST_CASE("a short month causes no drift") {
  CHECK(first_times("every month", "2027-01-31", 3) ==
        "2027-01-31 00:00, 2027-02-28 00:00, 2027-03-31 00:00");
  CHECK(first_times("every 2 years", "2028-02-29", 3) ==
        "2028-02-29 00:00, 2030-02-28 00:00, 2032-02-29 00:00");
}

TEST_CASE("a calendar interval whose time of day has passed loses no repeat") {
  CHECK(first_times("every week at 09:00 repeat 1", "2027-03-01 10:00", 3) ==
        "2027-03-08 09:00, 2027-03-15 09:00, never");
}

TEST_CASE("a daily window includes its end, starts afresh each day, and may cross midnight") {
  CHECK(first_times("every 4h from 09:00 to 17:00 on weekdays", "2027-03-05 10:00", 3) ==
        "2027-03-05 13:00, 2027-03-05 17:00, 2027-03-08 09:00");
  CHECK(first_times("every 5h from 22:00 to 06:00 on fri repeat 2", "2027-03-01", 4) ==
        "2027-03-05 22:00, 2027-03-06 03:00, 2027-03-12 22:00, never");
}

TEST_CASE("daily times obey the daylight-saving rule") {
  CHECK(times_after("daily 02:15, 02:45", "Europe/Berlin", "2027-03-28", 2) ==
        "2027-03-28 01:00, 2027-03-29 00:15");
  CHECK(times_after("daily 02:30", "Europe/Berlin", "2027-10-31", 2) == "2027-10-31 00:30, 2027-11-01 01:30");
}

TEST_CASE("'@every' waits one period, unless it is told when to start") {
  const auto times = [](std::string_view text) { return first_times(text, "2027-01-31 09:00", 2); };
  CHECK(times("@every 12h") == "2027-01-31 21:00, 2027-02-01 09:00");
  CHECK(times("@every 1 month") == "2027-02-28 09:00, 2027-03-31 09:00");
  CHECK(times("@every 12h repeat 0") == "2027-01-31 21:00, never");
  CHECK(times("@every 12h delay 0s") == "2027-01-31 09:00, 2027-01-31 21:00");
  CHECK(times("@every 2 days at 10:00") == "2027-01-31 10:00, 2027-02-02 10:00");
  CHECK(times("every 12h") == "2027-01-31 09:00, 2027-01-31 21:00");
}
