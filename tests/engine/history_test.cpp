#include "rig.hpp"

namespace detent::test {

TEST_CASE("runs are redone by their final outcome, and a success only when asked for again") {
  Rig rig;
  bool is_broken = true;
  rig->register_function("flaky", [&](JobContext& context) {
    if (is_broken && (context.attempt() == 1 || context.run_id() != 1)) context.fail("no luck");
  });
  rig.add("load", "every 1h repeat 1", {.class_name = "flaky", .retries = 1});
  const Instant since = rig->now();
  rig->run_for(3h);
  REQUIRE(rig->failed_runs("load", since).size() == 1);
  CHECK(refusal<Conflict>([&] { rig->redo(1); }) == Has("succeeded"));
  is_broken = false;
  CHECK(rig->redo_failed("load", since).size() == 1);
  CHECK(rig->redo_failed("load", since).empty());
  CHECK(rig->redo(1, IfSucceeded::again) == 3);
  rig->run_due();
  CHECK(rig->failed_runs("load", since).empty());
}

TEST_CASE("backfill refuses days whose timer has moved, and takes in failures when asked") {
  Rig rig;
  const Instant from = rig->now();
  rig.add("load", "daily 13:00", {.class_name = "fail"});
  rig->run_for(48h);
  CHECK(rig->missing_times("load", from, rig->now()).empty());
  CHECK(rig->missing_times("load", from, rig->now(), {.failed = true}).size() == 2);
  rig->reschedule("load", "daily 14:00");
  CHECK_THROWS_AS(rig->backfill("load", from, rig->now()), Conflict);
  CHECK(rig->backfill("load", from, rig->now(), {.again = true}).size() == 2);
}

TEST_CASE("a failure outlives the successes around it, and backfill sees the pruned stretch behind it") {
  Rig rig({.history = {.runs_per_trigger = 5}});
  rig->register_function("flaky", [](JobContext& context) {
    if (context.run_id() == 1) context.fail("no luck");
  });
  const Instant from = rig->now();
  rig.add("tick", "every 1m repeat 90", {.class_name = "flaky"});
  CHECK_FALSE(rig->history_start("tick"));
  rig->run_for(3h);
  rig->run_for(1h);
  CHECK(rig.history() == "failed succeeded succeeded succeeded succeeded succeeded");
  CHECK(rig->history_start("tick") > from + 1h);
  CHECK(refusal<Conflict>([&] { rig->backfill("tick", from, rig->now()); }) == Has("pruned"));
}

TEST_CASE("a jump of the clock ages nothing") {
  Rig rig;
  rig.add("pay", "at 2027-03-01T12:01:00Z");
  rig->run_for(1h);
  const Instant now = rig->now();
  rig.clock->set(now + std::chrono::days(365));
  rig->run_for(2h);
  rig.clock->set(now);
  rig.add("pay", "at 2027-03-01T12:01:00Z");
  rig->run_for(1h);
  CHECK(rig.ran() == "12:01:00");
  CHECK(rig.history() == "succeeded");
}

TEST_CASE("a name that a task shares with its one trigger shows the runs fired by hand") {
  Rig rig;
  rig.add("backup", "in 0s");
  rig->run_due();
  rig->fire(Target::task("backup"));
  rig->run_due();
  CHECK(rig.history("backup") == "succeeded succeeded/manual");
}

TEST_CASE("a time that was backfilled does not run again when the scheduler comes to it") {
  Rig rig;
  const Instant from = rig->now();
  SUBCASE("by its jitter, after a pause") {
    rig.add("load", "daily 13:00", {}, {.jitter = 6h});
    rig->pause("load");
    rig->run_for(1h + 1ms);
    REQUIRE(rig->backfill("load", from, rig->now()).size() == 1);
    rig->resume("load");
  }
  SUBCASE("after the clock has gone back") {
    rig.clock->set(from + 5h);
    rig.add("load", "daily 13:00");
    REQUIRE(rig->backfill("load", from, rig->now()).size() == 1);
    rig->run_due();
    rig.clock->set(from);
  }
  rig->run_for(12h);
  CHECK(rig.ran() == "13:00:00");
}

TEST_CASE("a skipped time is not redone once it has been backfilled") {
  Rig rig;
  const Instant from = rig->now();
  rig.add("load", "daily 13:00", {}, {.misfire = MisfirePolicy::skip});
  rig.restart_after(2h);
  rig->run_due();
  const RunId skipped = rig->runs().at(0).id;
  rig->backfill("load", from, rig->now());
  CHECK(refusal<Conflict>([&] { rig->redo(skipped); }) == Has("has been taken by run 2"));
}

TEST_CASE("a run that has succeeded is not a failure to redo when a repeat of it fails") {
  Rig rig;
  const Instant from = rig->now();
  rig->register_function("once", [](JobContext& context) {
    if (context.attempt() > 1) context.fail("already paid");
  });
  rig.add("pay", "daily 13:00", {.class_name = "once"});
  rig->run_for(2h);
  rig->redo(1, IfSucceeded::again);
  rig->run_due();
  CHECK(rig->failed_runs("pay", from).empty());
  CHECK(rig->missing_times("pay", from, rig->now(), {.failed = true}).empty());
  CHECK(refusal<Conflict>([&] { rig->redo(1); }) == Has("has succeeded"));
}

TEST_CASE("backfill refuses the days that a timer ran under its former name") {
  Rig rig;
  const Instant from = rig->now();
  const auto declare = [&](const char* name, Params params) {
    rig->declare({.tasks = {{.name = "pay", .class_name = "record"}},
                  .triggers = {{.name = name,
                                .task = "pay",
                                .schedule = "daily 13:00",
                                .zone = "UTC",
                                .params = std::move(params)}}});
  };
  declare("nightly", {{"region", "eu"}});
  rig->run_for(48h);
  declare("nightly-eu", {{"region", "eu"}});
  CHECK(refusal<Conflict>([&] { rig->backfill("nightly-eu", from, rig->now()); }) == Has("renamed"));
  declare("nightly-us", {{"region", "us"}});
  CHECK(rig->missing_times("nightly-us", from, rig->now()).size() == 2);
}

TEST_CASE("backfill refuses a skipped time whose record has been pruned") {
  Rig rig({.history = {.runs_per_trigger = 1}});
  rig.add("load", "daily 18:00");
  const Instant skipped = rig->skip("load");
  for (int hour = 0; hour < 7; ++hour) {
    if (hour < 2) rig->fire(Target::trigger("load"));
    rig->run_for(1h);
  }
  CHECK(refusal<Conflict>([&] { rig->backfill("load", skipped, rig->now()); }) == Has("been skipped"));
}

}  // namespace detent::test
