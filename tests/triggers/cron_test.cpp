#include "times.hpp"
#include "triggers/src/respelling.hpp"

#include <fstream>
#include <sstream>

using namespace detent;
using namespace detent::test;

namespace {

std::vector<std::vector<std::string>> reference_rows(const std::string& name) {
  std::ifstream file(DETENT_SOURCE_DIR "/tests/triggers/cron/" + name);
  std::vector<std::vector<std::string>> rows;
  std::string line;
  std::getline(file, line);  // The headings.
  while (std::getline(file, line)) {
    std::istringstream cells(line + '\t');
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  return rows;
}

void check_reference(const std::string& name, std::size_t row_count) {
  const auto rows = reference_rows(name);
  REQUIRE(rows.size() == row_count);
  for (const auto& row : rows) {
    INFO(row[0], " in ", row[1], " after ", row[2]);
    std::string found;
    try {
      const Schedule schedule = Schedule::parse(row[0]);
      const Timeline timeline{schedule, Zone::named(row[1])};
      Instant last = utc(row[2]);
      int count = 0;
      for (auto time = timeline.next_after(last); time && count < 5;
           time = timeline.next_after(last), ++count) {
        last = *time;
        found += (count > 0 ? " " : "") + format_instant(last, Zone::utc()).substr(0, 19) + "Z";
      }
      CHECK(timeline.count_between(utc(row[2]), last, 1) == count);
      CHECK(!schedule.describe().empty());
    } catch (const InvalidInput& error) {
      CHECK_MESSAGE(std::string(error.what()).contains("never comes"), std::string(error.what()));
    }
    CHECK(found == row[3]);
  }
}

std::string from_2026(std::string_view text, int count) { return first_times(text, "2026-01-01", count); }

}  // namespace

TEST_CASE("Quartz's reference times") { check_reference("quartz.tsv", 1500); }
TEST_CASE("crontab's reference times") { check_reference("unix.tsv", 600); }
TEST_CASE("reference times around clock changes") { check_reference("dst.tsv", 400); }

TEST_CASE("reference expressions to refuse") {
  const auto rows = reference_rows("invalid.tsv");
  REQUIRE(rows.size() == 56);
  for (const auto& row : rows) CHECK_THROWS_AS_MESSAGE(Schedule::parse(row[0]), InvalidInput, row[1]);
}

TEST_CASE("a skipped time fires at the end of the gap") {
  CHECK(times_after("0 0 2 * * ?", "America/Los_Angeles", "2025-03-08 12:00", 2) ==
        "2025-03-09 10:00, 2025-03-10 09:00");
  // Samoa skipped 30 December 2011 altogether.
  CHECK(first_times("0 9 * * *", "2011-12-29", 3, "Pacific/Apia") ==
        "2011-12-29 09:00, 2011-12-31 00:00, 2011-12-31 09:00");
}

TEST_CASE("a schedule that follows the clock fires in both passes of a repeated hour") {
  const Schedule schedule = Schedule::parse("*/15 * * * * ?");
  const Timeline timeline{schedule, Zone::named("America/New_York"), utc("2024-11-03 05:00")};
  int fires = 0;
  for (auto time = timeline.first(); time && *time < utc("2024-11-03 07:00");
       time = timeline.next_after(*time)) {
    ++fires;
  }
  CHECK(fires == 480);
  CHECK(times_after("0 30 * * * ?", "Europe/Helsinki", "2017-10-29", 3) ==
        "2017-10-29 00:30, 2017-10-29 01:30, 2017-10-29 02:30");
  // The second pass still comes when it holds the schedule's very last time.
  CHECK(times_after("0 */30 2 31 10 ? 2027", "Europe/Berlin", "2027-10-31 00:45", 3) ==
        "2027-10-31 01:00, 2027-10-31 01:30, never");
}

TEST_CASE("a schedule that follows the clock, and matches only skipped times, never fires") {
  CHECK(times_after("0 * 2 ? 3 SUN#2", "America/New_York", "2027-01-01", 1) == "never");
}

TEST_CASE("special days") {
  CHECK(times_after("0 0 5 4W * ?", "UTC", "2025-04-17", 1) == "2025-05-05 05:00");
  CHECK(from_2026("0 0 9 ? * MON#1,MON#3", 3) == "2026-01-05 09:00, 2026-01-19 09:00, 2026-02-02 09:00");
  CHECK(from_2026("0 0 9 1,14,L * ?", 3) == "2026-01-01 09:00, 2026-01-14 09:00, 2026-01-31 09:00");
  CHECK(times_after("0 0 0 29 2 ?", "UTC", "2096-03-01", 1) == "2104-02-29 00:00");
  CHECK(times_after("0 0 0 ? 2 MON#5", "UTC", "2072-03-01", 1) == "2112-02-29 00:00");
  CHECK(from_2026("0 0 0 31W 5-7 ?", 2) == "2026-05-29 00:00, 2026-07-31 00:00");
  CHECK(from_2026("0 0 0 L-30W * ?", 3) == "2026-01-01 00:00, 2026-03-02 00:00, 2026-05-01 00:00");
  CHECK(from_2026("0 0 0 1 JAN-AUG/2 ?", 2) == "2026-01-01 00:00, 2026-03-01 00:00");
  CHECK(from_2026("0 0 0 ? JUL FRIL", 1) == "2026-07-31 00:00");
}

TEST_CASE("each dialect numbers the days of the week in its own way") {
  for (const std::string text :
       {"0 9 * * 0", "0 9 * * 7", "0 0 9 ? * 1", "0 0 9 ? * 1 *", "0 0 9 * * SUN *", "spring 0 0 9 * * 7",
        "SPRING 0 0 9 ? * 0", "0 0 9 * * SUN", "0 9 * * Sunday", "cron 0 9 * * sun"}) {
    CAPTURE(text);
    CHECK(from_2026(text, 2) == "2026-01-04 09:00, 2026-01-11 09:00");
  }
  CHECK(from_2026("0 0 9 * * 1-7", 1) == "2026-01-01 09:00");
  CHECK(Schedule::parse("spring 0 0 9 * * */3").describe() == "at 09:00 on Monday, Thursday and Sunday");
}

TEST_CASE("seven fields that were read as Quartz's are respelt with a '?'") {
  using namespace detent::triggers;
  CHECK(respell_schedule("0 0 9 * * 1-5 *") == "0 0 9 ? * 1-5 *");
  CHECK(respell_schedule("Cron 0 0 9, 17 1/1 * 6L 2030") == "0 0 9, 17 ? * 6l 2030");
  CHECK(respell_schedule("0 0 9 * * L *") == "0 0 9 ? * l *");
  CHECK(respell_schedule("0 0 9 15 * 1-6,L *") == "0 0 9 15 * ? *");
  for (const std::string text :
       {"0 0 9 * * MON *", "0 0 9 ? * 1 *", "0 0 9 * * 1", "0 0 9 * * 0 *", "0 0 9 13 * 6 *",
        "0 0 25 * * 1 *", "every 1h from 9am to 5pm repeat 3", "@every 1h", ""}) {
    CAPTURE(text);
    CHECK(!respell_schedule(text));
  }
  CHECK(respell_calendar("base Days; CRON: * * * * * 1 * # Sun\ncron * * * * 1") ==
        "base Days; cron * * * ? * 1 * # Sun\ncron * * * * 1");
  CHECK(!respell_calendar("weekdays sun # cron * * * * * 1 *"));
}

TEST_CASE("two day fields mean either in a crontab, and both in Spring") {
  CHECK(from_2026("0 0 13 * FRI", 3) == "2026-01-02 00:00, 2026-01-09 00:00, 2026-01-13 00:00");
  CHECK(from_2026("0 0 */10 * FRI", 1) == "2026-05-01 00:00");
  CHECK(from_2026("spring 0 0 0 13 * FRI", 1) == "2026-02-13 00:00");
}

TEST_CASE("cron as people type it") {
  for (const std::string text :
       {"  0\t9,17  * * mon-fri\r\n", "0 9, 17 * * MON\u2013FRI", "０　９，１７　＊　＊　１－５"}) {
    CAPTURE(text);
    CHECK(Schedule::parse(text).describe() == "at 09:00 and 17:00 on weekdays");
  }
}

TEST_CASE("a bad expression is refused, naming the field") {
  check_refused(Schedule::parse, {{"99 24 15 ? * *", "second field '99'"},
                                  {"0 0 * * * ?h", "day of week field '?h'"},
                                  {"0 */90 * * * ?", "minute field '*/90'"},
                                  {"0 0 5 31 2 ?", "never comes: day of month '31'"},
                                  {"0 0 0 29 2 ? 2027", "never comes"},
                                  {"0 0 9 * * 1", "put 'spring ' in front"},
                                  {"0 0 9 * * 0", "put 'spring ' in front"},
                                  {"0 0 9 * * 1-5 *", "is ambiguous"},
                                  {"0 0 9 1/1 * 6#3 2030", "is ambiguous"},
                                  {"0 0 9 13 * FRI", "both day fields"},
                                  {"0 0 9 13 * FRI *", "put '?' in one"},
                                  {"0 0 9 ? * ?", "only one"},
                                  {"0 0 9 ? * 0", "between 1 and 7"},
                                  {"0 12 * * ?", "start with seconds"},
                                  {"spring 0 9 * * *", "6 fields"}});
}
