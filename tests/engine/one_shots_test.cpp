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
  CHECK(rig.store.sql("SELECT state, problem FROM triggers") == "complete|");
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

TEST_CASE("a paused one-shot shows its time, and leaves a record if it is dropped when overdue") {
  for (const Target& held : {Target::trigger("pay"), Target::task("pay")}) {
    for (const bool is_removed : {true, false}) {
      Rig rig;
      rig.add("pay", "in 1h");
      rig->pause(held);
      rig->run_for(2h);
      CHECK(rig->trigger("pay").held_time == utc("2027-03-01 13:00"));
      CHECK(rig.why("pay") == Has("(1h ago), but not before it is resumed"));
      is_removed ? void(rig->remove("pay")) : void(rig->reschedule("pay", "in 1m"));
      CHECK(rig.history() == (is_removed ? "skipped/removed" : "skipped/changed"));
      rig->resume(held);
      rig->run_for(1h);
      CHECK(rig.ran() == (is_removed ? "" : "14:01:00"));
    }
  }
}

TEST_CASE("a one-shot that says to skip a late time does so after a pause, with a record") {
  Rig rig;
  rig.add("pay", "in 1h", {}, {.misfire = MisfirePolicy::skip});
  rig->pause("pay");
  rig->run_for(2h);
  rig->resume("pay");
  rig->run_due();
  CHECK(rig.history() == "skipped/skip");
}

TEST_CASE("removing a one-shot that is retrying is too late for its run, and cancels the retry") {
  Rig rig;
  rig.add("pay", "in 1m", {.class_name = "fail", .retries = 1, .backoff = {1h, 1h}});
  rig->run_for(5min);
  const Removal removal = rig->remove("pay");
  CHECK_FALSE(removal.in_time);
  CHECK(removal.cancelled == 1);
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

TEST_CASE("a one-shot that its calendar excludes leaves a record") {
  Rig rig;
  const auto close = [&](const char* rules) {
    rig->replace(NamedCalendar{.name = "closed", .rules = rules});
  };
  close("dates 2027-03-02");
  SUBCASE("from the start") { rig.add("pay", "in 1d", {}, {.calendar = "closed"}); }
  SUBCASE("later") {
    rig.add("pay", "at 2027-03-03 09:00", {}, {.calendar = "closed"});
    close("dates 2027-03-03");
  }
  close("dates 2027-03-02..2027-03-04");
  rig->run_for(72h);
  CHECK(rig.history() == "skipped/excluded");
}

TEST_CASE("a retry outlives the renaming of its timer") {
  Rig rig;
  const auto declare = [&](const char* name) {
    rig->declare({.tasks = {{.name = "pay", .class_name = "fail", .retries = 2, .backoff = {10min, 10min}}},
                  .triggers = {{.name = name, .task = "pay", .schedule = "daily 13:00", .zone = "UTC"}}});
  };
  declare("old");
  rig->run_for(61min);
  SUBCASE("that was active") { declare("new"); }
  SUBCASE("that was paused, and waits for that pause") {
    rig->pause("old");
    declare("new");
    rig->run_for(1h);
    REQUIRE(rig.history() == "failed queued");
    CHECK(rig->holds().at(0).target.name == "old");
    rig->resume("old");
    CHECK(rig->trigger("old").state == TriggerState::removed);
  }
  rig->run_for(1h);
  CHECK(rig.history() == "failed failed failed");
}

}  // namespace detent::test
