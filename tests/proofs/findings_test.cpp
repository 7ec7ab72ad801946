#include <doctest/doctest.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/file_lock.hpp"
#include "engine/execution/process_table.hpp"
#include "engine/execution/spawn.hpp"
#include "engine/rig.hpp"
#include "store/cluster/journal.hpp"
#include "store/db/open.hpp"
#include "support/process.hpp"

// Rare paths on which a promise is easily broken, each in its shortest form.

namespace detent::test {
namespace {

TEST_CASE("a cancel that its node never hears of still ends the run") {
  Rig rig;
  rig.add("job", "in 0s", {.class_name = "slow", .recover = true});
  rig->run_due();
  const RunId run = rig->runs().at(0).id;
  // A copy is a store whose node has been lost.
  const std::string copy = rig.store.scratch() / "copy.db";
  rig.store.sql("VACUUM INTO '" + copy + "'");
  Scheduler heir(copy, {.clock = rig.clock});
  CHECK_FALSE(heir.cancel(run));
  heir.run_due();
  REQUIRE(heir.runs().size() == 1);
  CHECK(heir.runs().at(0).status == RunStatus::interrupted);
}

TEST_CASE("the journal of a node that was killed before it joined is removed") {
  Rig rig;
  const auto journals = [&] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator(rig.store.scratch().path()),
        [](const auto& file) { return file.path().filename().string().contains("-node-"); });
  };
  const auto database = store::open_database(rig.store.location(), {});
  const store::Journal still_starting(database->liveness());
  {
    const store::Journal killed(database->liveness());
  }
  REQUIRE(journals() == 2);
  rig->run_due();
  rig->shutdown();
  CHECK(journals() == 1);
  CHECK(probe_lock(*database->liveness().journal_path(still_starting.token())) == FileLock::held);
}

TEST_CASE("a fixed delay comes back when its calendar is corrected") {
  for (const char* mistake : {"dates 2000-01-01..2050-01-01", "daily 00:00-24:00"}) {
    Rig rig;
    const auto set_calendar = [&](const char* rules) {
      rig->replace(NamedCalendar{.name = "closed", .rules = rules});
    };
    set_calendar("dates 2000-01-01");
    rig.add("job", "10s after each run", {}, {.calendar = "closed"});
    rig->run_until(rig->now() + 15s);
    set_calendar(mistake);
    set_calendar("dates 2000-01-01");
    CHECK(rig->trigger("job").next_fire_time == rig->now() + 10s);
  }
}

TEST_CASE("a fixed delay goes on past a time that ran while the clock was ahead") {
  Rig rig;
  const Instant start = rig->now();
  rig.add("job", "1m after each run");
  rig->run_until(start + 5min);
  rig.clock->set(start + 1min);
  rig->run_due();
  CHECK(rig->trigger("job").next_fire_time == start + 2min + 1ms);
  rig->run_until(start + 10min);
  CHECK(rig->trigger("job").next_fire_time == start + 10min + 1ms);
}

TEST_CASE("a new fixed delay does not start at the time that has just run") {
  Rig rig;
  rig.add("job", "1m after each run");
  rig->run_due();
  rig->reschedule(Target::trigger("job"), "2m after each run");
  CHECK(rig->trigger("job").next_fire_time == rig->now() + 2min);
}

TEST_CASE("a run on another node is told once that it is being replaced") {
  Rig rig;
  rig.add("job", "every 10s", {.class_name = "slow", .overlap = Overlap::replace});
  rig->run_due();
  const auto other = rig.node("other");
  rig.clock->advance(10s);
  other->run_due();
  other->run_due();
  CHECK(rig.store.sql("SELECT count(*) FROM detent_changes WHERE kind = 'replace'") == "1");
}

TEST_CASE("a stopped command is not waited for once only zombies are left of it") {
  const pid_t leader = engine::spawn({.arguments = {"sleep", "60"}, .descriptors = {0, 1, 2}});
  const auto has_living = [&] { return !engine::ProcessTable().living_in(leader).empty(); };
  // Where a sanitizer makes vfork a fork, the child may have no session yet.
  CHECK(eventually([&] { return has_living(); }));
  kill(leader, SIGKILL);
  siginfo_t ending{};
  waitid(P_PID, static_cast<id_t>(leader), &ending, WEXITED | WNOWAIT);
  CHECK_FALSE(has_living());
  waitpid(leader, nullptr, 0);
}

TEST_CASE("a change made after the clock went back does not leave the trigger waiting for it") {
  Rig rig;
  rig.add("job", "0 * * * * ?");
  rig->run_due();
  rig.clock->set(utc("2027-03-01T11:00:30Z"));
  rig->fire("job");
  rig->run_due();
  CHECK(rig->trigger("job").next_fire_time == utc("2027-03-01T11:01:00Z"));
  rig.ran();
  rig.clock->set(utc("2027-03-01T11:59:59Z"));
  rig->run_for(61s);
  CHECK(rig.ran() == "12:01:00");
}

TEST_CASE("a long run does not make its trigger wait out a step back") {
  Rig rig;
  const auto work = [&](JobContext& context) {
    if (context.fire_count() == 1) rig.clock->sleep_for(1h, context.stop_token());
  };
  rig->register_function("work", work);
  rig.add("job", "0 * * * * ?", {.class_name = "work", .concurrency = 2});
  rig->run_for(10min);
  SUBCASE("to before that run") {
    rig.clock->set(utc("2027-03-01T11:50:30Z"));
    rig->run_due();
    CHECK(rig->trigger("job").next_fire_time == utc("2027-03-01T11:51:00Z"));
  }
  SUBCASE("to after its start") {
    rig.clock->set(utc("2027-03-01T12:02:30Z"));
    rig->run_due();
    CHECK(rig->trigger("job").prev_fire_time == utc("2027-03-01T12:02:00Z"));
  }
}

TEST_CASE("a pause that is dated ahead of the clock skips no time that has yet to come") {
  Rig rig;
  rig.add("job", "0 * * * * ?");
  rig->run_due();
  rig->pause(Target::task("job"));
  rig.clock->set(utc("2027-03-01T11:00:30Z"));
  rig->run_for(1min);
  rig->resume(Target::task("job"));
  CHECK(rig->trigger("job").next_fire_time == utc("2027-03-01T11:02:00Z"));
}

TEST_CASE("a trigger that ended while the clock was ahead can be given a new time") {
  Rig rig;
  rig.add("job", "in 0s");
  rig->run_due();
  rig.clock->set(utc("2027-03-01T11:00:00Z"));
  rig->run_due();
  rig->reschedule("job", "in 1m");
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 11:01:00");
}

TEST_CASE("a fixed delay whose run outlasts a step back counts from the clock as it is now") {
  Rig rig;
  rig.add("job", "10s after each run", {.class_name = "slow"});
  rig->run_due();
  rig.clock->set(utc("2027-03-01T11:00:00Z"));
  rig->run_for(70s);
  CHECK(rig.ran() == "12:00:00 11:01:10");
}

TEST_CASE("times that were overdue when a task was paused are accounted for at a change of schedule") {
  Rig rig;
  rig.add("job", "every 10s");
  rig.clock->advance(25s);
  rig->pause(Target::task("job"));
  rig.clock->advance(1h);
  SUBCASE("by the API") { rig->reschedule("job", "every 1h"); }
  SUBCASE("by SQL") {
    rig->run_due();
    rig.store.sql("UPDATE triggers SET schedule = 'every 1h'");
  }
  CHECK(rig.history() == "skipped/changed*3");
}

TEST_CASE("a removed trigger that comes back goes on from now") {
  Rig rig;
  const Declaration file{.tasks = {{.name = "job", .class_name = "record"}},
                         .triggers = {{.task = "job", .schedule = "every 10s"}}};
  rig->declare(file);
  rig->run_due();
  SUBCASE("by SQL") {
    rig->remove(Target::trigger("job"));
    rig->run_for(25s);
    rig.store.sql("UPDATE triggers SET state = 'active'");
  }
  SUBCASE("to its file, after its row was deleted") {
    rig->declare({.tasks = file.tasks});
    rig.store.sql("DELETE FROM triggers");
    rig->run_for(25s);
    rig->declare(file);
  }
  rig->run_for(5s);
  CHECK(rig.ran() == "12:00:00 12:00:30");
}

}  // namespace
TEST_CASE("a fixed delay that was running when the clock went back is not put off by a new calendar") {
  Rig rig;
  rig->replace(NamedCalendar{.name = "off", .rules = "dates 2030-01-01"});
  rig.add("poll", "30s after each run", {.class_name = "slow"}, {.calendar = "off"});
  rig->run_for(1s);
  rig.clock->set(utc("2027-03-01T11:00:00Z"));
  rig->run_for(1min);
  rig->replace(NamedCalendar{.name = "off", .rules = "dates 2030-01-02"});
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 11:01:29");
}

}  // namespace detent::test
