#include "rig.hpp"

namespace detent::test {

TEST_CASE("a trigger fires at its times, never before, and counts them") {
  Rig rig;
  rig.add("tick", "*/20 * * * * ?");
  rig->run_for(40s - 1ms);
  CHECK(rig.ran() == "12:00:00 12:00:20");
  rig->run_for(1ms);
  CHECK(rig.ran() == "12:00:40");
  CHECK(rig->trigger("tick").prev_fire_time == utc("2027-03-01T12:00:40Z"));
  CHECK(rig->trigger("tick").next_fire_time == utc("2027-03-01T12:01:00Z"));
  CHECK(rig.store.sql("SELECT state, fire_count, misfire_count, last_status FROM triggers") ==
        "active|3|0|succeeded");
}

TEST_CASE("triggers due together start by priority, then by age") {
  Rig rig({.threads = 1});
  std::string order;
  rig->register_function("name", [&](JobContext& context) { order += context.trigger(); });
  rig.add("a", "in 1s", {.class_name = "name"});
  rig.add("b", "in 1s", {.class_name = "name"}, {.priority = 9});
  rig.add("c", "in 1s", {.class_name = "name"});
  rig.add("d", "in 500ms", {.class_name = "name"}, {.priority = 1});
  rig->run_for(1s);
  CHECK(order == "dbac");
}

TEST_CASE("a schedule that runs out is complete") {
  Rig rig;
  rig.add("thrice", "every 1m delay 30s repeat 2");
  rig->run_for(1h);
  CHECK(rig.ran() == "12:00:30 12:01:30 12:02:30");
  CHECK(rig.store.sql("SELECT state, next_fire_time FROM triggers") == "complete|");
}

TEST_CASE("a restart keeps counts, phase and pauses, and a delay does not start over") {
  Rig rig;
  for (int day = 0; day < 15; ++day) {
    rig.add("weekly", "every 7d delay 36h");
    rig.add("held", "every 1h delay 1h");
    if (day == 0) rig->pause("held");
    rig->run_for(24h);
    rig.restart_after(0s);
  }
  CHECK(rig.ran() == "00:00:00 00:00:00");
  CHECK(rig->trigger("weekly").next_fire_time == utc("2027-03-17T00:00:00Z"));
  CHECK(rig->trigger("held").state == TriggerState::paused);
}

TEST_CASE("a delay from startup counts from each start") {
  Rig rig;
  rig.add("warm", "in 10s from startup");
  rig->run_for(1min);
  rig.restart_after(1h);
  rig->run_for(1min);
  CHECK(rig.history() == "succeeded succeeded");
  CHECK(rig.ran() == "12:00:10 13:01:10");
}

TEST_CASE("a fixed delay counts from the end of each run, however it ends") {
  Rig rig;
  rig.add("poll", "30s after each run", {.class_name = "slow"});
  rig->run_for(100s);
  CHECK(rig.ran() == "12:00:00 12:01:30");
  CHECK(rig->trigger("poll").state == TriggerState::active);
  rig.restart_after(0s);
  rig->run_for(40s);
  CHECK(rig.ran() == "12:02:10");
  CHECK(rig.history() == "succeeded interrupted running");
}

TEST_CASE("downtime takes the misfire rules, and every missed time is accounted for") {
  Rig rig;
  rig.add("minutely", "0 * * * * ?");
  rig.add("hourly", "0 0 * * * ?");
  rig.add("all", "0 0 * * * ?", {}, {.misfire = MisfirePolicy::fire_all});
  rig.add("none", "0 0 * * * ?", {}, {.misfire = MisfirePolicy::skip});
  rig->run_for(1s);
  rig.restart_after(3h + 10min);
  std::vector<Listener::Misfire> misfires;
  rig->listen({.misfired = [&](const Listener::Misfire& misfire) { misfires.push_back(misfire); }});
  rig->run_due();
  CHECK(rig.history("minutely") == "succeeded skipped/use-next*190");
  CHECK(rig.history("hourly") == "succeeded skipped/distant-next*2 succeeded/distant-next");
  CHECK(rig.history("all") == "succeeded succeeded/fire-all succeeded/fire-all succeeded/fire-all");
  CHECK(rig.history("none") == "succeeded skipped/skip*3");
  CHECK(rig->runs({.target = "hourly"}).front().scheduled_time == utc("2027-03-01T15:00:00Z"));
  CHECK(rig->trigger("hourly").misfire_count == 1);
  CHECK(misfires.size() == 6);
}

TEST_CASE("a year of downtime is decided at once") {
  Rig rig;
  rig.add("second", "* * * * * ?");
  rig->run_due();
  rig.restart_after(std::chrono::days(365));
  rig->run_for(1s);
  CHECK(rig->runs({.statuses = {RunStatus::skipped}}).at(0).missed == 365 * 86400);
  CHECK(rig->trigger("second").fire_count == 2);
}

TEST_CASE("clock steps") {
  Rig rig;
  rig.add("tick", "*/5 * * * * ?");
  rig->run_for(11s);
  CHECK(rig.ran() == "12:00:00 12:00:05 12:00:10");

  SUBCASE("an hour on is one decision, not 720 runs") {
    rig.clock->set(utc("2027-03-01T13:00:11Z"));
    rig->run_for(5s);
    CHECK(rig.ran() == "13:00:15");
  }
  SUBCASE("ten seconds back runs nothing again") {
    rig.clock->set(utc("2027-03-01T12:00:01Z"));
    rig->run_for(15s);
    CHECK(rig.ran() == "12:00:15");
  }
  SUBCASE("a day on and back goes on at once, and never repeats a time") {
    rig.clock->set(utc("2027-03-02T13:00:11Z"));
    rig->run_for(10s);
    CHECK(rig.ran() == "13:00:15 13:00:20");
    SUBCASE("while running") {}
    SUBCASE("across a restart") { rig.restart_after(0s); }
    rig.clock->set(utc("2027-03-01T12:00:21Z"));
    rig->run_for(5s);
    CHECK(rig.ran() == "12:00:25");
    rig.clock->set(utc("2027-03-02T13:00:06Z"));
    rig->run_for(20s);
    CHECK(rig.ran() == "13:00:10 13:00:25");
  }
}

TEST_CASE("a trigger added while the clock was ahead comes back with it") {
  Rig rig;
  rig.add("soon", "in 10m");
  rig->run_due();
  rig.clock->set(utc("2027-02-28T12:00:00Z"));
  rig->run_for(10min);
  CHECK(rig.ran() == "12:10:00");
}

TEST_CASE("calendars exclude times, and changing one replans its triggers") {
  Rig rig;
  rig->replace(NamedCalendar{.name = "off", .rules = "dates 2027-03-02"});
  rig.add("daily", "daily 09:00", {}, {.calendar = "off"});
  CHECK(rig->trigger("daily").next_fire_time == utc("2027-03-03T09:00:00Z"));
  rig->replace(NamedCalendar{.name = "off", .rules = "dates 2027-03-03"});
  CHECK(rig->trigger("daily").next_fire_time == utc("2027-03-02T09:00:00Z"));
  CHECK(refusal([&] { rig->remove_calendar("default", "off"); }) == Has("'daily' uses"));
  CHECK(refusal([&] { rig.add("other", "daily 09:00", {}, {.calendar = "of"}); }) == Has("'of'"));

  rig->replace(NamedCalendar{.name = "off", .rules = "weekdays mon-sun"});
  CHECK(rig->trigger("daily").state == TriggerState::complete);
  rig.add("beside", "in 1s");
  rig->run_for(1s);
  CHECK(rig.ran() == "12:00:01");
  rig->replace(NamedCalendar{.name = "off", .rules = "weekdays tue"});
  rig->run_for(48h);
  CHECK(rig->trigger("daily").prev_fire_time == utc("2027-03-03T09:00:00Z"));
  CHECK(rig->trigger("daily").fire_count == 1);
}

TEST_CASE("jitter is the same after a restart, and a new one repeats no time") {
  Rig rig;
  rig.add("spread", "0 30 * * * ?", {}, {.jitter = 10min});
  const Duration offset = jitter_offset("default", "spread", 10min);
  CHECK(rig->trigger("spread").next_fire_time == utc("2027-03-01T12:30:00Z") + offset);
  rig->run_for(30min + offset);
  rig.restart_after(0s);
  CHECK(rig->trigger("spread").next_fire_time == utc("2027-03-01T13:30:00Z") + offset);
  for (const Duration jitter : {15min, 20min, 25min}) {
    rig->replace(Trigger{.task = "spread", .schedule = "0 30 * * * ?", .jitter = jitter});
    CHECK(rig->trigger("spread").next_fire_time ==
          utc("2027-03-01T13:30:00Z") + jitter_offset("default", "spread", jitter));
  }
}

}  // namespace detent::test
