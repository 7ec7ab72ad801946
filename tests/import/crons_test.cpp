// What Debian's cron, cronie, BusyBox and supercronic read differently.

#include "importing.hpp"

namespace detent::test {
namespace {

using import::Cron;

std::string schedule_in(Cron cron, const std::string& fields) {
  const Imported file(fields + " job\n", {.cron = cron});
  return file.triggers.empty() ? "never" : file.triggers.at(0).schedule;
}

TEST_CASE("seven fields are supercronic's, and so is the rest of their file") {
  const Imported file(
      "0 6 * * * date +%F\n*/10 * * * * * * ./poll.sh\nCRON_TZ=Asia/Tokyo\nA=1\nA=2\n0 15 * * * * tidy\n");
  CHECK(file.notes(2, "supercronic"));
  CHECK(file.tasks.at(0) == Task{.name = "date-F",
                                 .command = "date +%F",
                                 .overlap = Overlap::skip,
                                 .dir = "/etc/app",
                                 .env = {{"A", "2"}, {"CRON_TZ", "Asia/Tokyo"}}});
  CHECK(file.triggers.at(0).zone == "Asia/Tokyo");
  CHECK(file.tasks.at(1).command == "./poll.sh");
  CHECK(file.triggers.at(1).schedule == "*/10 * * * * * *");
  CHECK(file.triggers.at(2).schedule == "0 15 * * *");
  CHECK(file.notes(6, "end with the year"));
}

TEST_CASE("supercronic's seconds, years and weekdays") {
  CHECK(schedule_in(Cron::any, "0 15 * * * * *") == "15 * * * *");
  CHECK(schedule_in(Cron::any, "30 0 9 * * 1-5 *") == "30 0 9 * * MON-FRI *");
  CHECK(schedule_in(Cron::any, "30 0 9 ? * 5L,0#2,7 ?") == "30 0 9 * * FRIL,SUN#2,SUN *");
  CHECK(schedule_in(Cron::any, "30 0 9 * * */2,1/3 *") == "30 0 9 * * SUN-SAT/2,MON-SAT/3 *");
  CHECK(schedule_in(Cron::supercronic, "0 9 * * 0-7") == "0 9 * * 0");
  CHECK(schedule_in(Cron::any, "0 9 LW * ? 2030-2035") == "0 0 9 LW * * 2030-2035");
  CHECK(schedule_in(Cron::any, "0 0 29 2 * 2027") == "never");
  check_not_imported("30 0 9 13 * 5 * job\n", 1, "only one of the two day fields");
}

TEST_CASE("no time field ends up in a command") {
  for (const char* line :
       {"0 0 9 * * * job", "0 0 9 * * 1-5 job", "0 0 9 * * MON job", "0 0 9 1 * ? job", "@daily * job"}) {
    check_not_imported(line, 1, "one time field too many");
  }
  check_not_imported("*/10 * * * * * * job", 1, "too many for cronie", {.cron = Cron::cronie});
  check_not_imported("*/10 * * * * * root job", 1, "too many", {.system = true});
  CHECK(Imported("0 9 * * * mon -d ./server").notes(1, "taken for the command"));
  CHECK(Imported("0 9 * * * sun job", {.system = true}).tasks.at(0).user == "sun");
  CHECK(Imported("0 9 * * * 7z a backup *").result.notes.empty());
}

TEST_CASE("each cron's reading of the time fields") {
  struct Row {
    std::string fields;
    std::array<std::string_view, 5> readings;  ///< In the order of `Cron`; empty where it is refused.
  };
  const std::vector<Row> rows = {
      {"0 22-6 * * *", {"0 22-6 * * *", "never", "", "0 22-6 * * *", ""}},
      {"0 9,22-6 * * *", {"0 9,22-6 * * *", "0 9 * * *", "", "0 9,22-6 * * *", ""}},
      {"0 9 1 * sat-sun", {"0 9 1 * sat-sun", "0 9 1 * *", "0 9 1 * sat-sun", "0 9 1 * sat-sun", ""}},
      {"5/15 * * * *", {"5/15 * * * *", "", "", "5 * * * *", "5/15 * * * *"}},
      {"0 9 */2 * *", {"0 9 */2 * *", "0 9 */2 * *", "0 9 */2 * *", "0 9 2-31/2 * *", "0 9 */2 * *"}},
      {"0 9 1-7 * */7", {"0 9 1-7 * */7", "0 9 1-7 * */7", "0 9 1-7 * */7", "0 9 1-7 * 0-6/7", ""}},
      {"0 9 */9 * 1", {"0 9 */9 * 1", "0 9 */9 * 1", "0 9 */9 * 1", "0 9 9-31/9 * 1", "0 9 1-31/9 * 1"}},
      {"0 9 15 * 0-6", {"0 9 15 * 0-6", "0 9 15 * 0-6", "0 9 15 * 0-6", "0 9 15 * *", "0 9 15 * 0-6"}},
      {"0 9 * * 5#3", {"0 9 * * 5#3", "0 9 * * 5", "", "", "0 9 * * 5#3"}},
      {"0 9 * * 7", {"0 9 * * 7", "0 9 * * 7", "0 9 * * 7", "", "0 9 * * 7"}}};
  for (const Row& row : rows) {
    for (const Cron cron : {Cron::any, Cron::debian, Cron::cronie, Cron::busybox, Cron::supercronic}) {
      const std::string_view expected = row.readings.at(std::to_underlying(cron));
      INFO(row.fields, " in cron ", std::to_underlying(cron));
      if (expected.empty()) {
        check_not_imported(row.fields + " job", 1, "does not accept", {.cron = cron});
      } else {
        CHECK(schedule_in(cron, row.fields) == expected);
      }
    }
  }
}

TEST_CASE("each cron's reading of a command") {
  const auto command_in = [](Cron cron) {
    return Imported(R"(@daily echo a\\b '\%' c#d)", {.cron = cron}).tasks.at(0).command;
  };
  CHECK(command_in(Cron::any) == R"(echo a\b '%' c#d)");
  CHECK(command_in(Cron::debian) == R"(echo a\b '%' c#d)");
  CHECK(command_in(Cron::cronie) == R"(echo a\\b '%' c#d)");
  CHECK(command_in(Cron::busybox) == R"(echo a\\b '\%' c)");
  CHECK(command_in(Cron::supercronic) == R"(echo a\\b '\%' c#d)");
  check_not_imported("@daily a \\\n b\n", 1, "one line", {.cron = Cron::busybox});
}

TEST_CASE("each cron's reading of the variables") {
  const std::string source = "CRON_TZ=Asia/Tokyo\nRANDOM_DELAY=5\nHOME=/srv\nPATH=/opt\n@daily job\n";
  const auto timer_in = [&](Cron cron) {
    const Trigger trigger = Imported(source, {.cron = cron}).triggers.at(0);
    return trigger.zone + " " + format_duration(trigger.jitter);
  };
  CHECK(timer_in(Cron::any) == "Asia/Tokyo 5m");
  CHECK(timer_in(Cron::debian) == " 0s");
  CHECK(timer_in(Cron::cronie) == "Asia/Tokyo 5m");
  CHECK(timer_in(Cron::busybox) == " 0s");
  CHECK(timer_in(Cron::supercronic) == "Asia/Tokyo 0s");

  const Imported busybox(source, {.cron = Cron::busybox});
  CHECK(
      busybox.tasks.at(0) ==
      Task{.name = "job", .command = "job", .overlap = Overlap::skip, .dir = "~", .env = {{"PATH", "/opt"}}});
  CHECK(busybox.notes(3, "HOME is left out"));
  check_not_imported(source, 1, "no user column", {.system = true, .cron = Cron::busybox});
}

TEST_CASE("a note says whose reading was taken, where they differ") {
  const std::string source =
      "CRON_TZ=UTC\nRANDOM_DELAY=5\n0 9 * * sat-sun a\n@daily date +%F\n@daily grep 'a\\\\.b'\n"
      "@daily date '+\\%F'\n@daily curl a/#b\n";
  const Imported file(source);
  CHECK(file.notes(1,
                   "CRON_TZ sets the timers' zone, as in cronie and supercronic; in Debian's cron and "
                   "BusyBox it moves no schedule; choose with --cron"));
  CHECK(file.notes(2, "as in cronie; in Debian's cron, BusyBox and supercronic it delays nothing"));
  CHECK(file.notes(3, "runs at 09:00 on weekends, as in cronie and BusyBox; in Debian's cron it never runs"));
  CHECK(file.notes(4, "in BusyBox and supercronic it is an ordinary character"));
  CHECK(file.notes(5, "becomes one backslash, as in Debian's cron; in cronie"));
  CHECK(file.notes(6, "keeps its backslash"));
  CHECK(file.notes(7, "in BusyBox it ends the command"));
  CHECK(file.result.notes.size() == 7);

  const Imported chosen(source, {.cron = Cron::debian});
  CHECK(chosen.notes(1, "CRON_TZ moves no schedule, as in Debian's cron"));
  CHECK(!chosen.notes(1, "--cron"));
  CHECK(Imported("A=1\n*/5 9-17 * jan-Dec mon-7 date +\\%F # Why\n0 0 1,15 */3 5 b\n").result.notes.empty());
}

}  // namespace
}  // namespace detent::test
