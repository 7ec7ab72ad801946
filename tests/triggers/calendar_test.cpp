#include "times.hpp"

#include <map>

using namespace detent;
using namespace detent::test;

namespace {

Calendar::Lookup lookup_in(std::map<std::string, std::string, std::less<>> calendars) {
  return [calendars = std::move(calendars)](std::string_view name) {
    const auto found = calendars.find(name);
    return found == calendars.end() ? std::nullopt : std::optional(found->second);
  };
}

std::string free_times(std::string_view text, const Calendar& calendar, std::string_view anchor, int count) {
  return first_times({Schedule::parse(text), Zone::utc(), utc(anchor), {}, {}, &calendar}, count);
}

}  // namespace

TEST_CASE("each rule excludes its time and no more") {
  struct Edge {
    std::string rules;
    const char* first;
    const char* free_again;
  };
  const std::vector<Edge> edges = {
      {"dates 2027-01-01, 2027-02-06..2027-02-12", "2027-02-06", "2027-02-13"},
      {"annual 12-25, 01-01", "2031-12-25", "2031-12-26"},
      {"annual 12-24..01-02", "2027-12-24", "2028-01-03"},
      {"monthdays 1, 15, L", "2028-02-29", "2028-03-02"},
      {"weekdays sat, sun", "2027-03-06", "2027-03-08"},
      {"daily 22:00-06:00", "2027-03-01 22:00", "2027-03-02 06:00"},
      {"only 09:00-17:00", "2027-03-01 17:00", "2027-03-02 09:00"},
      {"only 09:00-12:00; only 13:00-17:00", "2027-03-01 12:00", "2027-03-01 13:00"},
      {"cron * * 0-7 ? * *", "2027-03-01", "2027-03-01 08:00"},
      {"cron 0-29 12 * * *", "2027-03-01 12:00", "2027-03-01 12:30"},
      {"cron 5 0 12 * * ?", "2027-03-01 12:00:05", "2027-03-01 12:00:06"},
      {"cron * * * ? * MON#1 # first Mondays", "2027-03-01", "2027-03-02"},
      {"dates 2027-03-01; zone Asia/Shanghai", "2027-02-28 16:00", "2027-03-01 16:00"},
      {"# Spring Festival\r\n  DATES 2027/2/6 to 2027/2/12,\r\n\r\n", "2027-02-06", "2027-02-13"},
      {"\ufeffzone UTC；weekdays：Saturday，Sunday", "2027-03-06", "2027-03-08"},
  };
  for (const Edge& edge : edges) {
    CAPTURE(edge.rules);
    const Calendar calendar = Calendar::parse(edge.rules);
    CHECK(!calendar.excludes(utc(edge.first) - 1ms, Zone::utc()));
    CHECK(calendar.excludes(utc(edge.first), Zone::utc()));
    CHECK(calendar.excludes(utc(edge.free_again) - 1ms, Zone::utc()));
    CHECK(!calendar.excludes(utc(edge.free_again), Zone::utc()));
    CHECK(free_times("every 1ms", calendar, edge.first, 1) == first_times("in 0s", edge.free_again, 1));
  }
}

TEST_CASE("working days override weekday rules, a base calendar's too, but not dates") {
  const auto lookup =
      lookup_in({{"Weekend", "weekdays sat, sun"},
                 {"china", "base Weekend; dates 2027-02-06..2027-02-12; workdays 2027-02-07, 2027-02-14"}});
  CHECK(free_times("daily 09:00", Calendar::named("china", lookup), "2027-02-05", 3) ==
        "2027-02-05 09:00, 2027-02-14 09:00, 2027-02-15 09:00");
  CHECK(free_times("@daily", Calendar::parse("weekdays mon-sun; workdays 2027-06-01"), "2027-01-01", 2) ==
        "2027-06-01 00:00, never");
}

TEST_CASE("a base calendar keeps its own zone, or takes that of the one built on it") {
  const auto lookup = lookup_in({{"noon", "daily 12:00-13:00"}, {"tokyo", "zone Asia/Tokyo; base noon"}});
  CHECK(Calendar::named("tokyo", lookup).excludes(utc("2027-03-01 03:30"), Zone::utc()));
  CHECK(!Calendar::named("tokyo", lookup).excludes(utc("2027-03-01 12:30"), Zone::utc()));
  CHECK(Calendar::named("tokyo, noon", lookup).excludes(utc("2027-03-01 12:30"), Zone::utc()));
}

TEST_CASE("a calendar that leaves no time gives never") {
  for (const std::string rules :
       {"weekdays mon-sun", "monthdays 1-31", "annual 01-01..12-31", "daily 00:00-24:00", "cron * * * * * ?",
        "only 09:00-10:00; daily 08:00-11:00", "cron 0 * * * *"}) {
    CAPTURE(rules);
    CHECK(free_times("daily 09:00", Calendar::parse(rules), "2027-01-01", 1) == "never");
  }
  CHECK(free_times("0 9 * * SAT", Calendar::parse("weekdays sat"), "2027-01-01", 1) == "never");
  CHECK(free_times("every 2s", Calendar::parse("cron 0/2 * * * * ?"), "2027-01-01", 1) == "never");
}

TEST_CASE("a frequent schedule jumps over years of exclusion") {
  const Calendar calendar = Calendar::parse("dates 2027-01-02..2036-12-31");
  const Schedule schedule = Schedule::parse("* * * * * ?");
  const Timeline timeline{schedule, Zone::utc(), utc("2027-01-01"), {}, {}, &calendar};
  CHECK(timeline.next_after(utc("2027-01-02")) == utc("2037-01-01"));
  CHECK(timeline.last_between(utc("2027-01-01"), utc("2036-06-01")) == utc("2027-01-01 23:59:59"));
  CHECK(timeline.count_between(utc("2027-01-01"), utc("2037-01-01"), 10) == 86'400);
}

TEST_CASE("calendars that share bases are each read once") {
  int reads = 0;
  const Calendar::Lookup lookup = [&](std::string_view name) {
    ++reads;
    const std::string deeper = std::string(name) + "x";
    return name.size() < 30 ? "base " + deeper + ", " + deeper : "weekdays sun";
  };
  CHECK(Calendar::named("x", lookup).excludes(utc("2027-03-07"), Zone::utc()));
  CHECK(reads == 30);
}

TEST_CASE("a bad calendar is refused, naming the rule and the cause") {
  const auto lookup = lookup_in({{"a", "base b"}, {"b", "base a"}, {"typo", "dates 2027-02-30"}});
  check_refused(
      [&](std::string_view rules) { return Calendar::parse(rules, lookup); },
      {{"base a", "a -> b -> a"},
       {"base holidays", "no calendar is named 'holidays'"},
       {"base typo", "calendar 'typo': calendar rule 'dates 2027-02-30': February 2027 has no day 30"},
       {"weekdys sat", "did you mean 'weekdays'?"},
       {"dates 2027-02-12..2027-02-06", "is before"},
       {"dates 01/02/2027", "ambiguous"},
       {"annual 25-12", "month '25'"},
       {"annual 02-30", "day '30'"},
       {"monthdays 32", "between 1 and 31"},
       {"daily 09:00-09:00", "empty"},
       {"zone UTC; zone Asia/Tokyo", "one zone"},
       {std::string(70'000, ' '), "the limit is 65536"}});
  const Calendar::Lookup endless = [](std::string_view name) { return "base x" + std::string(name); };
  check_refused([&](std::string_view name) { return Calendar::named(name, endless); }, {{"x", "32 deep"}});
}
