#include "rig.hpp"

namespace detent::test {

TEST_CASE("the same code at each start keeps the state, and an operator's edit until the code changes") {
  Rig rig;
  int runs = 0;
  const auto start = [&](const char* when) {
    rig.restart_after(0s);
    rig->schedule("hello", when, [&](JobContext&) { ++runs; });
    rig->run_for(90s);
  };
  start("every 1m");
  start("every 1m");
  CHECK(runs == 4);
  rig->reschedule("hello", "every 1h delay 1h");
  start("every 1m");
  CHECK(runs == 4);
  start("every 2m");
  CHECK(rig->trigger("hello").fire_count == 5);
}

TEST_CASE("an identical add changes nothing, and a bad batch changes nothing at all") {
  Rig rig;
  rig.add("a", "every 1m");
  const Trigger same{.task = "a", .schedule = "every 1m", .zone = "UTC"};
  CHECK(rig->add(same).unchanged == 1);
  rig->reschedule("a", "every 5m");
  CHECK(rig->add(same).unchanged == 1);
  CHECK(refusal<Conflict>([&] { rig->add(Trigger{.task = "a", .schedule = "every 2m"}); }) ==
        Has("a different trigger called 'a'"));

  std::vector<Trigger> batch{{.name = "b", .task = "a", .schedule = "every 1m"},
                             {.name = "c", .task = "a", .schedule = "0 0 5 31 2 ?"}};
  CHECK(refusal([&] { rig->add(batch); }) == Has("trigger 'c'"));
  batch[1] = {.name = "b", .task = "a", .schedule = "every 2m"};
  CHECK(refusal<Conflict>([&] { rig->add(batch); }) == Has("'b'"));
  batch[1] = {.name = "c", .task = "missing", .schedule = "every 2m"};
  CHECK(refusal<NotFound>([&] { rig->add(batch); }) == Has("no task 'missing'"));
  CHECK(rig.store.sql("SELECT name, schedule FROM triggers") == "a|every 5m");
}

TEST_CASE("names: the nearest is offered, a shared one means the task, and an ambiguous one is refused") {
  Rig rig;
  rig.add("backup", "every 1h");
  CHECK(refusal<NotFound>([&] { rig->pause("bakcup"); }) == Has("did you mean 'backup'"));
  CHECK(refusal([&] { rig->pause(""); }) == Has("names no trigger"));
  CHECK(rig->resolve("backup").kind == Target::Kind::trigger);
  rig->add(Trigger{.name = "nightly", .task = "backup", .schedule = "daily 02:00"});
  CHECK(rig->resolve("backup").kind == Target::Kind::task);
  CHECK(rig->remove("backup").target.kind == Target::Kind::trigger);
  CHECK(rig->trigger("nightly").state == TriggerState::active);
  rig.add("backup", "every 1h", {.service = "billing"}, {.service = "billing"});
  CHECK(refusal([&] { rig->pause("backup"); }) == Has("billing/backup, default/backup"));
  CHECK(rig->triggers({.search = "IGHT"}).size() == 1);
  CHECK(rig->triggers({.search = "%"}).empty());
}

TEST_CASE("a name that a URL would take for a step in its path is refused") {
  Rig rig;
  for (const char* name : {".", ".."}) CHECK(refusal([&] { rig.add(name, "@daily"); }) == Has("URL"));
  CHECK(rig->tasks().empty());
}

TEST_CASE("a paused trigger has no due times, and goes on from now in its old phase") {
  Rig rig;
  rig.add("tick", "every 1m", {.service = "shop"}, {.service = "shop"});
  rig->run_for(10s);
  Target target = "tick";
  SUBCASE("a trigger") {}
  SUBCASE("a task") { target = Target::task("tick"); }
  SUBCASE("a service") { target = Target::whole_service("shop"); }
  SUBCASE("all") { target = Target::all(); }
  rig->as("ann").pause(target);
  rig->run_for(10min);
  CHECK(rig.store.sql("SELECT state, next_fire_time FROM triggers") == "paused|");
  CHECK(rig.why("tick") == Has("paused by ann at Mon 2027-03-01 12:00:10"));
  rig->resume(target);
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 12:11:00");
  CHECK(rig.history() == "succeeded succeeded");
}

TEST_CASE("a paused task holds later triggers too, and resuming one of them lifts nothing") {
  Rig rig;
  rig.add("a", "every 1m delay 1m");
  rig->pause(Target::task("a"));
  rig->add(Trigger{.name = "b", .task = "a", .schedule = "every 1m delay 30s"});
  rig->run_for(1min);
  rig->resume("b");
  rig->run_for(1min);
  CHECK(rig.ran().empty());
  rig->resume(Target::task("a"));
  rig->run_for(45s);
  CHECK(rig.ran() == "12:02:00 12:02:30");
}

TEST_CASE("times that were overdue at a pause, a change or a removal are on record") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig.clock->advance(150s);
  std::string rule = "paused";
  SUBCASE("pause") { rig->pause("tick"); }
  SUBCASE("pause of the task") {
    rig->pause(Target::task("tick"));
    rig.clock->advance(1h);
    rig->resume(Target::task("tick"));
  }
  SUBCASE("change") {
    rig->reschedule("tick", "every 2m");
    rule = "changed";
  }
  SUBCASE("removal") {
    rig->remove("tick");
    rule = "removed";
  }
  CHECK(rig.history() == "skipped/" + rule + "*3");
}

TEST_CASE("a pause holds a retry, and a one-shot that passes in it") {
  Rig rig;
  rig.add("flaky", "every 1h", {.class_name = "fail", .retries = 1});
  rig.add("once", "in 1m");
  rig->run_due();
  rig->pause(Target::all());
  rig->run_for(10min);
  CHECK(rig.history() == "failed queued");
  rig->resume(Target::all());
  rig->run_due();
  CHECK(rig.history() == "failed failed succeeded/last-fire");
  CHECK(rig->trigger("once").state == TriggerState::complete);
}

TEST_CASE("a new schedule does not repeat the time that has just fired") {
  Rig rig;
  rig.add("tick", "0 * * * * ?");
  rig->run_due();
  rig->reschedule("tick", "0 */2 * * * ?");
  rig->run_for(2min);
  CHECK(rig.ran() == "12:00:00 12:02:00");
}

TEST_CASE("delayed jobs") {
  Rig rig;
  rig->add(Task{.name = "cancel", .class_name = "slow", .concurrency = Task::unlimited});
  const auto at = [&](const std::string& name, const std::string& time) {
    return rig->add(Trigger{.name = name, .task = "cancel", .schedule = "at 2027-03-01T" + time + "Z"});
  };
  SUBCASE("one that is past fires once") {
    at("late", "11:59:30");
    rig->run_due();
    at("later", "09:00:00");
    rig->run_for(2min);
    CHECK(at("late", "11:59:30").unchanged == 1);
    rig->run_for(2min);
    CHECK(rig.ran() == "11:59:30 09:00:00");
  }
  SUBCASE("remove says whether it was in time") {
    at("done", "12:00:00");
    at("running", "12:01:00");
    at("coming", "12:30:00");
    rig->run_for(90s);
    CHECK_FALSE(rig->remove("done").in_time);
    CHECK_FALSE(rig->remove("running").in_time);
    CHECK(rig->remove("coming").in_time);
    rig->run_for(1h);
    CHECK(rig.history() == "succeeded succeeded");
    CHECK(at("coming", "14:00:00").added == 1);
  }
}

TEST_CASE("fire, redo and cancel") {
  Rig rig;
  rig.add("pay", "daily 09:00", {.class_name = "slow"});
  rig->pause("pay");
  const RunId first = rig->fire("pay");
  const RunId second = rig->fire("pay");
  rig->run_due();
  CHECK(rig.history() == "running/manual queued/manual");
  CHECK(refusal<Conflict>([&] { rig->redo(first); }) == Has("still running"));
  CHECK(rig->cancel(second));
  CHECK_FALSE(rig->cancel(first));
  rig->run_due();
  CHECK(rig->redo(first) == 2);
  rig->run_for(1min);
  CHECK(rig.store.sql("SELECT id, attempt, status FROM runs ORDER BY id, attempt") ==
        "1|1|cancelled\n1|2|succeeded\n2|1|cancelled");
  CHECK(refusal<Conflict>([&] { rig->cancel(first); }) == Has("is over"));
  CHECK(refusal<NotFound>([&] { rig->redo(77); }) == "there is no run 77");
  CHECK(rig->trigger("pay").fire_count == 0);
}

TEST_CASE("a job may change the schedule, its own included") {
  Rig rig;
  rig.add("later", "daily 09:00");
  rig->schedule("boss", "every 1m", [&](JobContext& context) {
    rig->fire("later");
    rig->remove(context.trigger());
  });
  rig->run_for(5min);
  CHECK(rig.history() == "succeeded succeeded/manual");
}

TEST_CASE("backfill runs in order what has not run") {
  Rig rig;
  std::string schedule;
  SUBCASE("cron") { schedule = "0 0 * * * ?"; }
  SUBCASE("interval") { schedule = "every 1h"; }
  rig.add("hourly", schedule, {}, {.misfire = MisfirePolicy::skip});
  rig->run_due();
  rig.restart_after(150min);
  rig->run_due();
  rig.ran();
  const Instant from = utc("2027-03-01T10:00:00Z");
  const Instant to = utc("2027-03-02T00:00:00Z");
  CHECK(rig->backfill("hourly", from, to).size() == 4);
  CHECK(rig->missing_times("hourly", from, to).empty());
  rig->run_due();
  CHECK(rig.ran() == "10:00:00 11:00:00 13:00:00 14:00:00");
  CHECK(rig->backfill("hourly", from, to).empty());
}

TEST_CASE("history is pruned by trigger and by age, and completed one-shots expire") {
  Rig rig({.history = {.age = 48h, .runs_per_trigger = 5}});
  rig.add("chatty", "every 1m repeat 90");
  rig.add("rare", "every 100d");
  rig.add("once", "in 0s");
  rig->run_for(3h);
  rig->run_for(1h);
  CHECK(rig.store.sql("SELECT task, count(*) FROM runs GROUP BY task ORDER BY task") ==
        "chatty|5\nonce|1\nrare|1");
  CHECK(refusal<Conflict>([&] { rig->backfill("chatty", utc("2027-03-01T12:00:00Z"), rig->now()); }) ==
        Has("pruned"));
  rig->run_for(72h);
  CHECK(rig.store.sql("SELECT name FROM triggers") == "rare");
  CHECK(rig.store.sql("SELECT task FROM runs") == "rare");
}

TEST_CASE("runs are paged and filtered, by any scope") {
  Rig rig;
  rig.add("a", "every 1s repeat 299");
  rig.add("b", "every 1m repeat 2", {.class_name = "fail"});
  rig->fire(Target::task("a"));
  rig->run_for(1h);
  for (const auto& [target, expected] :
       {std::pair(Target::trigger("a"), 300), {Target::task("a"), 301}, {Target::all(), 304}}) {
    std::vector<std::int64_t> down;
    for (RunQuery query{.target = target, .limit = 70};; query.before = down.back()) {
      const auto page = rig->runs(query);
      if (page.empty()) break;
      for (const Run& run : page) down.push_back(run.cursor);
    }
    CHECK(down.size() == expected);
    CHECK(std::is_sorted(down.rbegin(), down.rend()));
    CHECK(rig->runs({.target = target, .after = down[200], .limit = 1}).at(0).cursor == down[199]);
  }
  CHECK(rig->runs({.statuses = {RunStatus::failed}, .since = utc("2027-03-01T12:01:00Z")}).size() == 2);
}

TEST_CASE("why tells of a scheduler that is down, and of the last decision") {
  Rig rig;
  rig.add("backup", "0 * * * * ?", {.class_name = "fail"});
  CHECK(rig.why("backup") == Has("none has ever run"));
  rig->run_due();
  rig.restart_after(10min + 30s);
  CHECK(rig.why("backup") == Has("not running; main stopped at Mon 2027-03-01 12:00:00"));
  CHECK(rig.why("backup") == Has("waits for a scheduler"));
  rig->run_due();
  const std::string answer = rig.why("backup");
  CHECK(answer ==
        Has("10 times from Mon 2027-03-01 12:01:00 UTC (9m30s ago) were skipped, by rule use-next"));
  CHECK(answer == Has("failed: no luck"));
  CHECK(answer == Has("next: Mon 2027-03-01 12:11:00 UTC (in 30s)"));
}

}  // namespace detent::test
