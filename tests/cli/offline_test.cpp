// The commands that need no store, and what all commands do with bad input.

#include "cli/objects.hpp"

namespace detent::test {

TEST_CASE_FIXTURE(Site, "the version is shown") { CHECK(ok({"--version"}).starts_with("detent 0.")); }

TEST_CASE_FIXTURE(Site, "a slip on the command line is named, with status 2") {
  CHECK_HAS(refused({}), "Commands:");
  CHECK_HAS(refused({"lsit"}), "did you mean 'list'");
  CHECK_HAS(refused({"list", "--jsno"}), "did you mean '--json'");
  CHECK_HAS(refused({"next", "0", "9", "*", "*", "*"}), "quotes");
  CHECK_HAS(refused({"next"}), "SCHEDULE is required");
  CHECK_HAS(refused({"next", "@daily", "--count", "0"}), "--count: '0'");
  CHECK_HAS(refused({"next", "@daily", "--zone", "Mars/Olympus"}), "--zone: ");
  CHECK_HAS(refused({"next", "@daily", "--after", "soon"}), "--after: ");
  CHECK_HAS(refused({"next", "99 24 15 ? * *"}), "second");
  CHECK_HAS(refused({"calendar"}), "list, set or remove");
  CHECK_HAS(refused({"cancel", "last"}), "'last'");
}

TEST_CASE_FIXTURE(Site, "only run and add create a database, and not when they refuse their input") {
  for (const Words& arguments : std::vector<Words>{{"list"},
                                                   {"runs"},
                                                   {"why", "x"},
                                                   {"pause", "--all"},
                                                   {"nodes"},
                                                   {"fire", "x"},
                                                   {"add", "x", "@daily"}}) {
    CHECK_HAS(refused(arguments), "there is no store at " + *this / "tasks.db");
  }
  CHECK_HAS(refused({"run"}), "no tasks.xml");
  CHECK_HAS(refused({"run", "absent.xml"}), "absent.xml");
  refused({"add", "x", "every blue moon", "--class", "noop"});
  refused({"add", "x", "@daily", "--class", "noop", "--command", "true"});
  refused({"add", "x", "@daily", "--class", "noop", "--calendar", "absent"});

  declare(noop_xml("good", "@daily"));
  CHECK_HAS(refused({"run", "--threads", "0"}), "--threads");
  CHECK_HAS(refused({"run", "--shutdown-timeout", "a while"}), "--shutdown-timeout");
  CHECK_HAS(refused({"run", "--plugin", "absent.so"}), "absent.so");
  declare(R"(<task name="a" class="billing.Absent"/>)");
  CHECK_HAS(ok({"check", "tasks.xml"}), "is good");
  CHECK_HAS(refused({"run"}), "tasks.xml:2: ");
  CHECK(std::distance(std::filesystem::directory_iterator(path()), {}) == 1);
}

TEST_CASE_FIXTURE(Site, "a foreign database is a failure, and is left alone") {
  const std::string text(4096, 'x');
  write("tasks.db", text);
  CHECK(detent({"list"}).status == 1);
  CHECK(detent({"run"}).status == 1);
  CHECK(read("tasks.db") == text);
}

TEST_CASE_FIXTURE(Site, "check gives every error as file:line: cause") {
  declare("<task name='a' clas='noop'/>\n<task name='b' class='noop' timeout='long'/>");
  const std::string errors = refused({"check", "tasks.xml"});
  CHECK(errors.starts_with("tasks.xml:2: "));
  CHECK_HAS(errors, "\ntasks.xml:3: ");
}

TEST_CASE_FIXTURE(Site, "check marks the timers that will not fire") {
  declare(noop_xml("once", "at 2001-01-01") + noop_xml("over", "0 0 0 1 1 ? 2001"));
  const Words lines = lines_of(ok({"check"}));
  CHECK(has(lines.at(1), " past "));
  CHECK(has(lines.at(2), " never "));
}

TEST_CASE_FIXTURE(Site, "the shipped files pass check") {
  for (const char* file :
       {"/examples/tasks.xml", "/examples/plugin/tasks.xml", "/tools/packaging/tasks.xml"}) {
    CHECK_HAS(ok({"check", DETENT_SOURCE_DIR + std::string(file)}), "is good");
  }
}

TEST_CASE_FIXTURE(Site, "next gives times with their offset, in TZ unless told") {
  CHECK(fields(ok({"next", "0 0 2 * * ?", "--zone", "America/Los_Angeles", "--after", "2025-03-08T12:00Z",
                   "--count", "2", "--json"}),
               {"time"}) == "2025-03-09T03:00:00-07:00, 2025-03-10T02:00:00-07:00");
  launch.env.emplace_back("TZ=Europe/Brussels");
  CHECK_HAS(ok({"next", "0 0 9 * * ?", "--after", "2026-07-14T00:00Z"}), "Tue 2026-07-14 09:00:00 CEST");
  CHECK_HAS(ok({"next", "at 2001-01-01T00:00Z"}), "no time after");
  CHECK_HAS(ok({"next", "@reboot"}), "each start of the scheduler");
}

TEST_CASE_FIXTURE(Site, "output that cannot be written is a failure") {
  launch.out = open("/dev/full", O_WRONLY | O_CLOEXEC);
  CHECK(detent({"next", "@daily"}).status == 1);
  close(*launch.out);
}

TEST_CASE_FIXTURE(Site, "simulate runs no job, and stops before --to") {
  declare(command_xml("hourly", "0 * * * *", "touch ran"));
  CHECK(
      fields(
          ok({"simulate", "tasks.xml", "--from", "2027-03-01T00:30Z", "--to", "2027-03-01T03:00Z", "--json"}),
          {"time", "trigger", "task", "action", "rule"}) ==
      "2027-03-01T01:00:00+00:00 hourly hourly run grace, 2027-03-01T02:00:00+00:00 hourly hourly run grace");
  CHECK_FALSE(exists("ran"));
  CHECK_FALSE(exists("tasks.db"));
  CHECK_HAS(refused({"simulate", "--from", "2027-03-02", "--to", "2027-03-01"}), "later than");
  CHECK_HAS(refused({"simulate", "--from", "2027-03-01", "--to", "2027-03-02", "--down", "noon"}), "--down");
}

TEST_CASE_FIXTURE(Site, "simulate shows a time that had passed at the start as skipped") {
  declare(noop_xml("old", "at 2020-01-01"));
  CHECK(fields(ok({"simulate", "--from", "2027-03-01", "--to", "2027-03-02", "--json"}),
               {"action", "rule"}) == "skip past");
}

TEST_CASE_FIXTURE(Site, "simulate gives the rule behind what follows an outage") {
  declare(noop_xml("hourly", "0 * * * *"));
  const auto simulate = [&](Words more) {
    more.insert(more.begin(), {"simulate", "--from", "2027-03-01T00:30", "--to", "2027-03-01T04:00"});
    return ok(more);
  };
  const auto after = [&](const std::string& end) {
    return fields(simulate({"--json", "--down", "2027-03-01T01:00/2027-03-01T" + end}),
                  {"action", "rule", "missed"});
  };
  CHECK(after("01:00:50") == "run grace 0, run grace 0, run grace 0");
  CHECK(after("01:01") == "run short-delay 0, run grace 0, run grace 0");
  CHECK(after("02:30") == "skip distant-next 1, run distant-next 0, run grace 0");
  CHECK(after("02:58") == "skip use-next 2, run grace 0");
  CHECK(after("09:00").empty());

  const Words overlapping{"--down", "2027-03-01T01:30/2027-03-01T02:58", "--down",
                          "2027-03-01T00:00/2027-03-01T02:00"};
  CHECK_HAS(simulate(overlapping), "2 times from Mon 2027-03-01 01:00:00 UTC: the next time is within 5m");
  CHECK_HAS(simulate({"--summary", "--down", "2027-03-01T01:00/2027-03-01T02:58"}),
            "1 ran by grace, 2 skipped by use-next");
}

TEST_CASE_FIXTURE(Site, "an imported crontab runs with its own shell") {
  write("env", "word=sourced\n");
  write("crontab", fmt::format("SHELL=/bin/bash\n@reboot cd {} && source ./env && echo $word &>> log\n",
                               path().string()));
  write("tasks.xml", ok({"import", "crontab"}));
  const auto scheduler = start();
  CHECK(eventually([&] { return read("log") == "sourced\n"; }));

  write("crontab", "# fine\n61 * * * * true\n");
  CHECK(refused({"import", "crontab"}).starts_with("crontab:2: "));
}

}  // namespace detent::test
