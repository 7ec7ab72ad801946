#include "reading.hpp"
#include "support/scratch.hpp"

namespace detent::test {
namespace {

using namespace std::chrono_literals;

Declaration everything() { return read_text(read_file(DETENT_SOURCE_DIR "/tests/xml/everything.xml")); }

std::string schedule_of(const std::string& elements) {
  return read_text(
             file_with("<task name='u' class='noop'/><timer><task-ref ref='t'/>" + elements + "</timer>"))
      .triggers.at(0)
      .schedule;
}

TEST_CASE("tasks of each kind") {
  const Declaration file = everything();
  CHECK(file.service == "billing");
  CHECK(file.file == "/etc/app/tasks.xml");
  REQUIRE(file.tasks.size() == 3);
  CHECK(file.tasks[0] == Task{.service = "billing",
                              .name = "report",
                              .description = "昨日报表",
                              .class_name = "billing.Report",
                              .params = {{"region", " east & west "}, {"query", "total > 0"}},
                              .concurrency = Task::unlimited,
                              .recover = true,
                              .host = "10.0.0.7"});
  CHECK(file.tasks[1] == Task{.service = "billing",
                              .name = "backup",
                              .command = "./backup.sh && sync",
                              .concurrency = 2,
                              .overlap = Overlap::replace,
                              .timeout = 1h,
                              .retries = 3,
                              .backoff = {10s, 5min},
                              .shell = "/bin/bash",
                              .dir = "/etc/app/data",
                              .user = "backup",
                              .env = {{"LEVEL", "9"}},
                              .uninstall_status = 78});
  CHECK(file.tasks[2].http == HttpCall{{"http://127.0.0.1:9000/prize?a=1&b=2", "http://127.0.0.1:9001/prize"},
                                       "POST",
                                       {{"Authorization", "Bearer ${env:TOKEN}"}},
                                       R"({"draw": 1})"});
  CHECK(file.tasks[2].dir == "/etc/app");
}

TEST_CASE("a timer's options") {
  const Declaration file = everything();
  CHECK(file.triggers.at(0) == Trigger{.service = "billing",
                                       .name = "nightly",
                                       .task = "backup",
                                       .schedule = "daily 02:30:00",
                                       .zone = "Europe/Berlin",
                                       .priority = 9,
                                       .start = parse_instant("2027-02-28T23:00:00Z", Zone::utc()),
                                       .end = parse_instant("2028-03-01T00:00:00Z", Zone::utc()),
                                       .misfire = MisfirePolicy::fire_all,
                                       .calendar = "holidays, nights",
                                       .jitter = 30s,
                                       .params = {{"kind", "full"}},
                                       .description = "Before the offices open"});
  CHECK(file.triggers.at(1).name.empty());
  CHECK(file.triggers.at(1).zone == "Asia/Shanghai");
  CHECK(read_text(file_with("<timer><delay>1s</delay><task-ref>t</task-ref></timer>"))
            .triggers.at(0)
            .zone.empty());
}

TEST_CASE("calendars become rules") {
  const Declaration file = everything();
  CHECK(file.calendars.at(0).rules ==
        "dates 2027-01-01, 2027-02-06..2027-02-12, 2027-04-05; annual 12-25; monthdays 1, L; "
        "workdays 2027-02-14; base weekends; zone Asia/Shanghai");
  CHECK(file.calendars.at(1).rules == "weekdays sat, sun");
  CHECK(file.calendars.at(2).rules == "daily 22:00-02:00; only 01:00-23:00; cron * * 12 * * ?");
}

TEST_CASE("a comment in a calendar ends with its line") {
  const Declaration file = read_text(file_with(R"(<calendar name='c' zone='UTC'>
      <dates>
        # Public; days off
        2027-01-01 # New Year, observed
        2027-05-01	# Labour Day
      </dates>
      <cron>* * * * MON#1 # Planning</cron>
      <weekdays>sun</weekdays></calendar>)"));
  CHECK(file.calendars.at(0).rules ==
        "dates 2027-01-01, 2027-05-01; cron * * * * MON#1; weekdays sun; zone UTC");
  check_refused(file_with("<calendar name='a #1'/><calendar name='a'/><calendar name='b' base='a #1'/>"), 2,
                "'#'");
}

// A change to any of these would replan every such trigger in every user's store.
TEST_CASE("the text of each schedule is fixed") {
  const std::pair<std::string, std::string> cases[] = {
      {"<cron> 0  9 *\n *\t1 </cron>", "0 9 * * 1"},
      {"<cron>@reboot</cron>", "@reboot"},
      {"<daily>09:00</daily>", "daily 09:00"},
      {"<at>2001-03-01T09:00:00Z</at>", "at 2001-03-01T09:00:00Z"},
      {"<cron>0 0 0 1 1 ? 2001</cron>", "0 0 0 1 1 ? 2001"},
      {"<delay>90s</delay>", "in 1m30s"},
      {"<delay from='startup'>5m</delay>", "in 5m from startup"},
      {"<delay from='startup'/>", "@reboot"},
      {"<repeat-interval>2 days</repeat-interval>", "every 2d"},
      {"<repeat-interval>60s</repeat-interval><delay>5m</delay>", "every 1m delay 5m"},
      {"<repeat-interval>1m</repeat-interval><repeat-count>-1</repeat-count>", "every 1m"},
      {"<repeat-interval>1m</repeat-interval><repeat-count>0</repeat-count>", "every 1m repeat 0"},
      {"<delay from='startup'>5m</delay><repeat-interval>1m</repeat-interval><repeat-count>3</repeat-count>",
       "every 1m delay 5m repeat 3 from startup"},
      {"<calendar-interval>2  Weeks</calendar-interval><delay>1h</delay>", "every 2 weeks delay 1h"},
      {"<daily-window every='15m' from='09:00' to='17:00' on='MON-FRI'/><repeat-count>5</repeat-count>",
       "every 15m from 09:00 to 17:00 on mon-fri repeat 5"},
      {"<fixed-delay>30s</fixed-delay><delay from='startup'>1m</delay>",
       "30s after each run delay 1m from startup"},
      {"<after task='*' outcome='failed'/>", "after * failed"},
      {"<after ref='u' status='FINISHED'/>", "after u finished"},
      {"<after>u</after>", "after u succeeded"},
      {"<after task='other/x'/>", "after other/x succeeded"},
      {"<schedule>every\n 5m</schedule>", "every 5m"},
  };
  for (const auto& [elements, text] : cases) CHECK(schedule_of(elements) == text);
}

TEST_CASE("a command's folder") {
  const auto dir_of = [](const std::string& attribute) {
    return read_text("<tasks><task name='t'><command " + attribute + ">ls</command></task></tasks>")
        .tasks.at(0)
        .dir;
  };
  CHECK(dir_of("") == "/etc/app");
  CHECK(dir_of("dir='.'") == "/etc/app");
  CHECK(dir_of("dir='../logs/'") == "/etc/logs");
  CHECK(dir_of("dir='/srv'") == "/srv");
  CHECK(dir_of("dir='~/bin'") == "~/bin");
}

TEST_CASE("a relative path is made absolute") {
  const Scratch scratch;
  const std::string file = scratch.write("tasks.xml", "<tasks/>");
  CHECK(std::filesystem::path(read_tasks_file(std::filesystem::relative(file)).file) ==
        std::filesystem::canonical(file));
}

}  // namespace
}  // namespace detent::test
