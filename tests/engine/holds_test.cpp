#include "rig.hpp"

namespace detent::test {

TEST_CASE("one-shots wait through a pause at any level, and run on resume") {
  for (const Target& target : {Target::all(), Target::whole_service("default"), Target::task("mail")}) {
    Rig rig;
    rig->add(Task{.name = "mail", .class_name = "record"});
    for (const char* name : {"a", "b", "c"})
      rig->add(Trigger{.name = name, .task = "mail", .schedule = "in 1m"});
    rig->pause(target);
    rig.restart_after(0s);
    rig->run_for(72h);
    CHECK(rig.ran().empty());
    rig->resume(target);
    rig->pause(target);
    rig->resume(target);
    rig->run_due();
    CHECK(rig.ran() == "12:01:00 12:01:00 12:01:00");
  }
}

TEST_CASE("a resume lifts its own layer, and tells what still holds") {
  Rig rig;
  rig.add("keep", "every 1h");
  rig->pause(Target::trigger("keep"), {.reason = "audit"});
  for (const Target& wider : {Target::task("keep"), Target::whole_service("default"), Target::all()}) {
    rig->pause(wider);
    const auto holds = rig->resume(wider).holds;
    REQUIRE(holds.size() == 1);
    CHECK(holds[0].reason == "audit");
  }
  rig->run_for(2h);
  CHECK(rig.ran().empty());
  CHECK(rig.why("keep") == Has("audit"));

  rig->pause(Target::all());
  CHECK(rig->resume(Target::trigger("keep")).holds.size() == 1);
  rig.add("later", "every 1h", {.service = "new"}, {.service = "new"});
  rig->run_for(90min);
  CHECK(rig.ran().empty());
  CHECK(rig->resume(Target::all()).holds.empty());
  rig->run_for(45min);
  CHECK(rig.ran() == "16:00:00 16:00:00");
}

TEST_CASE("a pause with an end lifts at that end, even while no node runs") {
  Rig rig;
  rig.add("hourly", "0 * * * *");
  rig->run_due();
  rig.ran();
  CHECK(refusal([&] { rig->pause("hourly", {.until = rig->now() - 1s}); }) == Has("in the future"));
  rig->pause("hourly", {.until = rig->now() + 150min});
  rig->pause("hourly", {.until = rig->now() + 10min});
  SUBCASE("up") { rig->run_for(190min); }
  SUBCASE("down") { rig.restart_after(190min); }
  rig->run_due();
  CHECK(rig.ran() == "15:00:00");
  CHECK(rig->holds().empty());
}

TEST_CASE("pausing a one-shot that is retrying holds its retries") {
  Rig rig;
  rig.add("pay", "in 0s", {.class_name = "fail", .retries = 1});
  rig->run_due();
  rig.ran();
  rig->pause(Target::trigger("pay"));
  rig->run_for(24h);
  CHECK(rig.ran().empty());
  rig->resume(Target::trigger("pay"));
  rig->run_due();
  CHECK(rig.ran() == "12:00:00");
}

TEST_CASE("skip passes over one time, with a record") {
  Rig rig;
  rig.add("hourly", "30 * * * *");
  CHECK(time_of_day(rig->skip("hourly")) == "12:30:00");
  rig->run_for(2h);
  CHECK(rig.ran() == "13:30:00");
  CHECK(rig.history() == "skipped/operator succeeded");
}

TEST_CASE("a time whose jitter puts its start inside a pause is on record") {
  for (const Target& target : {Target::trigger("nightly"), Target::task("nightly")}) {
    Rig rig;
    rig.add("nightly", "daily 13:00", {}, {.jitter = 6h});
    rig->run_for(1h + 1ms);
    rig->pause(target);
    rig->run_for(7h);
    rig->resume(target);
    rig->run_due();
    CHECK(rig.history() == "skipped/paused");
  }
}

TEST_CASE("a retry that a removed trigger's pause held goes on when the trigger is added again") {
  Rig rig;
  rig.add("pay", "every 1h delay 1h", {.class_name = "fail", .retries = 1});
  rig->fire(Target::trigger("pay"));
  rig->run_due();
  rig->pause(Target::trigger("pay"));
  rig->remove(Target::trigger("pay"));
  rig->run_for(10min);
  rig->add(Trigger{.task = "pay", .schedule = "every 2h delay 2h"});
  rig->run_due();
  CHECK(rig.history() == "failed/manual failed/manual");
}

TEST_CASE("resuming by a name that a task shares with its trigger lifts the hold that there is") {
  Rig rig;
  rig.add("backup", "every 1h");
  SUBCASE("the trigger's, though the task has since gained another") {
    rig->pause("backup");
    rig->add(Trigger{.name = "extra", .task = "backup", .schedule = "in 1h"});
  }
  SUBCASE("the task's") { rig->pause(Target::task("backup")); }
  SUBCASE("one of the two at a time") {
    rig->pause(Target::task("backup"));
    rig->pause("backup");
    CHECK(rig->resume("backup").holds.size() == 1);
  }
  CHECK(rig->resume("backup").holds.empty());
  CHECK(rig->trigger("backup").state == TriggerState::active);
}

TEST_CASE("a hold goes when its trigger expires") {
  Rig rig({.history = {.age = 1h}});
  rig.add("gone", "in 1d");
  rig.add("done", "in 1s");
  rig->run_for(1min);
  rig->pause("gone");
  rig->pause("done");
  rig->remove("gone");
  for (int hour = 0; hour < 4; ++hour) rig->run_for(1h);
  CHECK(rig.store.sql("SELECT count(*) FROM detent_holds") == "0");
}

TEST_CASE("a backfill leaves out a time that an operator skipped, unless it is told to run it again") {
  Rig rig;
  rig.add("pay", "daily 13:00");
  rig->skip("pay");
  rig.restart_after(3h);
  const Instant from = utc("2027-03-01");
  CHECK(rig->missing_times("pay", from, rig->now()).empty());
  CHECK(rig->backfill("pay", from, rig->now(), {.again = true}).size() == 1);
}

TEST_CASE("every time that was waiting out its jitter at a pause is on record, whatever comes next") {
  const Target target = Target::trigger("tick");
  Rig rig;
  rig.add("tick", "every 1m", {}, {.jitter = 6h});
  REQUIRE(rig->trigger("tick").next_fire_time > rig->now() + 3min);
  rig->run_for(2min + 30s);
  rig->pause(target);
  rig->run_for(7h);
  std::string expected = "skipped/paused*3";
  SUBCASE("a resume") { rig->resume(target); }
  SUBCASE("the jitter is cut, and a resume in SQL") {
    rig.store.sql("UPDATE triggers SET jitter = NULL; UPDATE triggers SET state = 'active'");
  }
  SUBCASE("a removal") {
    rig->remove(target);
    expected = "skipped/removed*3";
  }
  CHECK(rig.history() == expected);
}

TEST_CASE("a pause in SQL is the trigger's own, and has no end, whatever else holds it") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig.add("other", "every 1m");
  SUBCASE("a wider hold") {}
  SUBCASE("its own, with an end") { rig->pause(Target::trigger("tick"), {.until = rig->now() + 1min}); }
  rig->pause(Target::all());
  rig.store.sql("UPDATE triggers SET state = 'paused' WHERE name = 'tick'; UPDATE triggers SET priority = 5");
  rig->resume(Target::all());
  rig->run_for(1h);
  CHECK(rig->trigger("tick").state == TriggerState::paused);
  CHECK(rig->trigger("other").state == TriggerState::active);
}

TEST_CASE("a shorter pause leaves the reason of a longer one") {
  Rig rig;
  rig->as("audit").pause(Target::all(), {.reason = "books are closed"});
  rig->as("deploy").pause(Target::all(), {.until = rig->now() + 1min, .reason = "release"});
  const Hold hold = rig->holds().at(0);
  CHECK(hold.who + ": " + hold.reason == "audit: books are closed");
  CHECK_FALSE(hold.until);
}

TEST_CASE("a skipped time can be put back, and runs when it comes") {
  Rig rig;
  rig.add("pay", "daily 13:00");
  rig->skip("pay");
  SUBCASE("by a redo") { rig->redo(rig->runs().at(0).id); }
  SUBCASE("in SQL") { rig.store.sql("UPDATE triggers SET next_fire_time = '2027-03-01 13:00:00Z'"); }
  rig->run_for(59min);
  CHECK(rig.ran() == "");
  rig->run_for(2h);
  CHECK(rig.ran() == "13:00:00");
}

}  // namespace detent::test
