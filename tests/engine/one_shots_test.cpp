#include "rig.hpp"

namespace detent::test {

TEST_CASE("a past `at` runs, unless history could have forgotten it or a declaration brings it late") {
  Rig rig;
  rig.add("late", "at 2027-03-01T11:57:00Z");
  rig.add("ancient", "at 2026-03-01T11:00:00Z");
  rig->declare({.service = "file",
                .tasks = {{.service = "file", .name = "stale", .class_name = "record"}},
                .triggers = {{.service = "file", .task = "stale", .schedule = "at 2027-03-01T11:00:00Z"}}});
  rig->run_due();
  CHECK(rig.ran() == "11:57:00");
  CHECK(rig.history("ancient") == "skipped/past");
  CHECK(rig.history("stale") == "skipped/past");
}

TEST_CASE("rescheduling an `in` counts from now and re-arms it, and the same `at` never runs again") {
  Rig rig;
  rig.add("timer", "in 10m");
  rig.add("fixed", "at 2027-03-01T12:01:00Z");
  rig->run_for(5min);
  CHECK(rig->reschedule("timer", "in 10m").unchanged == 0);
  CHECK(rig->reschedule("fixed", "at 2027-03-01T12:01:00Z").unchanged == 1);
  rig->run_for(15min);
  rig->reschedule("timer", "in 10m");
  rig->reschedule("fixed", "in 1d");
  rig->reschedule("fixed", "at 2027-03-01T12:01:00Z");
  rig->run_for(1h);
  CHECK(rig.ran() == "12:01:00 12:15:00 12:30:00");
}

TEST_CASE("a task with work waiting is removed only by discarding that work, with records") {
  Rig rig;
  rig->add(Task{.name = "cancel", .class_name = "record"});
  SUBCASE("a one-shot") { rig->add(Trigger{.name = "order", .task = "cancel", .schedule = "in 1h"}); }
  SUBCASE("a queued run") { rig->fire("cancel"); }
  CHECK(refusal<Conflict>([&] { rig->remove("cancel"); }) == Has("has work waiting"));
  rig->remove("cancel", IfWaiting::discard);
  rig->run_for(2h);
  CHECK(rig.ran().empty());
  CHECK(rig.store.sql("SELECT count(*) FROM runs WHERE status IN ('skipped', 'cancelled')") == "1");
}

TEST_CASE("a dropped task takes nothing new, and stays until its waiting work has ended") {
  Rig rig;
  rig->declare({.tasks = {{.name = "mail", .class_name = "record"}}});
  rig->add(Trigger{.name = "first", .task = "mail", .schedule = "in 1h"});
  rig->declare({});
  const Trigger second{.name = "second", .task = "mail", .schedule = "in 1h"};
  CHECK(refusal<Conflict>([&] { rig->add(second); }) == Has("has been dropped"));
  CHECK(refusal<Conflict>([&] { rig->fire("mail"); }) == Has("has been dropped"));
  rig.restart_after(0s);
  rig->run_for(2h);
  CHECK(rig.ran() == "13:00:00");
  CHECK(rig->tasks().empty());
}

TEST_CASE("a one-shot that is brought forward runs once") {
  Rig rig({}, "2020-03-01T12:00:00Z");
  rig.add("pay", "in 1h");
  rig.store.sql("UPDATE triggers SET next_fire_time = '2020-03-01 12:10:00'");
  rig->run_for(2h);
  CHECK(rig.ran() == "12:10:00");
}

TEST_CASE("a declared one-shot that goes with its task leaves a record") {
  Rig rig;
  rig->declare({.tasks = {{.name = "pay", .class_name = "record"}},
                .triggers = {{.task = "pay", .schedule = "in 1h"}}});
  rig->declare({});
  rig->run_for(2h);
  CHECK(rig.history() == "skipped/removed");
}

TEST_CASE("a paused one-shot can be skipped") {
  Rig rig;
  rig.add("pay", "in 1h");
  rig->pause("pay");
  CHECK(time_of_day(rig->skip("pay")) == "13:00:00");
  rig->resume("pay");
  rig->run_for(2h);
  CHECK(rig.history() == "skipped/operator");
}

TEST_CASE("redoing failures leaves out one-shots that have been removed or re-armed") {
  Rig rig;
  const Instant since = rig->now();
  for (const char* name : {"kept", "removed", "rearmed"}) rig.add(name, "in 1m", {.class_name = "fail"});
  rig->run_for(5min);
  rig->remove(Target::trigger("removed"));
  rig->reschedule("rearmed", "in 1m");
  const auto redone = rig->redo_failed({}, since);
  REQUIRE(redone.size() == 1);
  CHECK(redone[0].trigger == "kept");
}

}  // namespace detent::test
