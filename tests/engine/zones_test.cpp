#include <fmt/format.h>

#include "rig.hpp"
#include "support/old_store.hpp"
#include "zones.hpp"

namespace detent::test {
namespace {

/// It is noon UTC on Monday 1 March, and Test/Town keeps UTC.
struct Town : Tzdata, Rig {
  void add_local(const std::string& schedule, Trigger trigger = {}) {
    if (trigger.zone.empty()) trigger.zone = "Test/Town";
    add("job", schedule, {}, trigger);
  }
  void update(std::string_view rule, std::string_view release = "") {
    install(rule, release);
    clock->advance(1s);
    scheduler->run_due();
  }
  /// What has run by then. `time` is a day of March and a time, in UTC.
  std::string ran_by(const std::string& time) {
    scheduler->run_until(utc("2027-03-" + time));
    return ran();
  }
  std::string next() { return time_of_day(scheduler->trigger("job").next_fire_time.value()); }
};

}  // namespace

TEST_CASE("each kind of schedule follows a tzdata update, either way") {
  struct Case {
    std::string schedule, later, earlier;
  };
  for (const Case& one : std::vector<Case>{
           {"daily 15:00", "16:00:00", "14:00:00"},
           {"daily 15:00, 16:00", "16:00:00 17:00:00", "14:00:00 15:00:00"},
           {"0 */15 * * *", "16:00:00", "14:00:00"},
           {"at 2027-03-01 15:00", "16:00:00", "14:00:00"},
           {"at 2027-03-01T15:00:00Z", "15:00:00", "15:00:00"},
           {"every 2 days at 15:00", "16:00:00", "14:00:00"},
           {"every 1h from 15:00 to 16:00", "16:00:00 17:00:00", "14:00:00 15:00:00"},
           {"every 4h delay 1h", "13:00:00 17:00:00", "13:00:00 17:00:00"},
           {"4h after each run delay 1h", "13:00:00 17:00:00", "13:00:00 17:00:00"},
       }) {
    for (const bool is_later : {true, false}) {
      INFO(one.schedule, is_later ? ", later" : ", earlier");
      Town town;
      town.add_local(one.schedule);
      town.update(is_later ? "TST1" : "TST-1");
      CHECK(town.ran_by("01 18:00") == (is_later ? one.later : one.earlier));
    }
  }
}

TEST_CASE_FIXTURE(Town, "a time that has just run does not run again when the rules put it later") {
  std::string tomorrow = "14:00:00 14:10:00";
  add_local("daily 13:00, 13:10");
  CHECK(ran_by("01 13:15") == "13:00:00 13:10:00");
  update("TST1");
  CHECK(log() == Has("tzdata has new rules for Test/Town; next times moved: 1"));
  SUBCASE("left alone") {}
  SUBCASE("after a restart") { restart_after(1min); }
  SUBCASE("after an edit") { scheduler->reschedule("job", "0,10 13 * * *"); }
  SUBCASE("after a second update") {
    CHECK(ran_by("01 14:30") == "");
    update("TST2");
    tomorrow = "15:00:00 15:10:00";
  }
  SUBCASE("after updates that go back and then further") {
    update("TST-1");
    update("TST2");
    tomorrow = "15:00:00 15:10:00";
  }
  CHECK(ran_by("02 00:00") == "");
  CHECK(ran_by("03 00:00") == tomorrow);
}

TEST_CASE_FIXTURE(Town, "a one-shot that has run stays complete") {
  add_local("at 2027-03-01 13:00");
  CHECK(ran_by("01 13:05") == "13:00:00");
  update("TST1");
  CHECK(ran_by("02 00:00") == "");
  CHECK(scheduler->trigger("job").state == TriggerState::complete);
}

TEST_CASE_FIXTURE(Town, "a time that the new rules put in the past runs at once") {
  SUBCASE("daily") { add_local("daily 12:30"); }
  SUBCASE("one-shot") { add_local("at 2027-03-01 12:30"); }
  update("TST-1");
  CHECK(ran() == "11:30:00");
  CHECK(ran_by("02 00:00") == "");
}

TEST_CASE_FIXTURE(Town, "a time that lands on one that has run gets an instant of its own") {
  add_local("daily 13:00, 14:00");
  CHECK(ran_by("01 13:05") == "13:00:00");
  update("TST-1");
  CHECK(scheduler->trigger("job").prev_fire_time == utc("2027-03-01 13:00") + 1ms);
  CHECK(ran_by("02 00:00") == "13:00:00");
  CHECK(ran_by("03 00:00") == "12:00:00 13:00:00");
}

TEST_CASE("an hourly job keeps its pace through a shift of an hour") {
  for (const char* rule : {"TST1", "TST-1"}) {
    Town town;
    town.add_local("30 * * * *");
    CHECK(town.ran_by("01 12:45") == "12:30:00");
    town.update(rule);
    CHECK(town.ran_by("01 15:00") == "13:30:00 14:30:00");
  }
}

TEST_CASE_FIXTURE(Town, "a time in a gap that the new rules abolish is kept") {
  install("TST0TDT,M3.1.2,M10.5.0");  // The clock skips 02:00 to 03:00 tomorrow.
  add_local("daily 02:30");
  CHECK(next() == "02:00:00");
  update("TST0");
  CHECK(ran_by("03 00:00") == "02:30:00");
}

TEST_CASE_FIXTURE(Town, "an update while no scheduler runs is followed before any claim") {
  add_local("daily 13:00");
  scheduler.reset();
  install("TST1");
  SUBCASE("back between the old time and the new") { restart_after(90min); }
  SUBCASE("back after both") { restart_after(3h); }
  CHECK(ran_by("02 00:00") == "14:00:00");
}

TEST_CASE_FIXTURE(Town, "a paused trigger follows an update and stays paused") {
  add_local("daily 13:00");
  std::string today = "14:00:00";
  SUBCASE("before its time") {}
  SUBCASE("after its time") {
    CHECK(ran_by("01 13:05") == "13:00:00");
    today = "";
  }
  scheduler->pause("job");
  update("TST1");
  CHECK(scheduler->trigger("job").state == TriggerState::paused);
  CHECK(ran_by("01 13:30") == "");
  scheduler->resume("job");
  CHECK(ran_by("02 00:00") == today);
  CHECK(ran_by("03 00:00") == "14:00:00");
}

TEST_CASE("a calendar's own zone follows an update") {
  for (const auto& [rule, times] : {std::pair("TST1", "16:00:00 17:00:00"), {"TST-1", "14:00:00 15:00:00"}}) {
    Town town;
    town->replace(NamedCalendar{.name = "open", .rules = "zone Test/Town; only 15:00-17:00"});
    town.add_local("0 * * * *", {.zone = "UTC", .calendar = "open"});
    town.update(rule);
    CHECK(town.ran_by("02 00:00") == times);
  }
}

TEST_CASE_FIXTURE(Town, "a last time that the new rules put after the end is recorded") {
  add_local("daily 13:00", {.end = utc("2027-03-01 13:30")});
  update("TST1");
  CHECK(history() == "skipped/changed");
}

TEST_CASE_FIXTURE(Town, "a next time that an operator has set stays") {
  add_local("daily 13:00");
  store.sql("UPDATE triggers SET next_fire_time = '2027-03-01 17:45:00Z'");
  update("TST1");
  CHECK(ran_by("02 00:00") == "17:45:00");
}

TEST_CASE_FIXTURE(Town, "a damaged zone file leaves the store's rules in force") {
  add_local("daily 13:00");
  replace_file("TZif2");
  CHECK(ran_by("02 00:00") == "13:00:00");
  update("TST1");
  CHECK(ran_by("03 00:00") == "14:00:00");
}

TEST_CASE_FIXTURE(Town, "the release decides between rules") {
  install("TST0", "2027b");
  add_local("daily 15:00");
  update("TST2", "2027a");
  CHECK(next() == "15:00:00");
  update("TST1", "2027c");
  CHECK(next() == "16:00:00");
  update("TST0", "2027d");  // A government changes its mind.
  CHECK(next() == "15:00:00");

  update("TST1", "2027c");
  CHECK(next() == "15:00:00");
  store.sql("UPDATE detent_zones SET version = 0, former_rules = NULL");
  update("TST1", "2027c");
  CHECK(next() == "16:00:00");
}

TEST_CASE("nodes with different tzdata agree on the newer") {
  for (const auto& [older, newer] : {std::pair("2027a", "2027b"), {"", ""}, {"2027a", ""}}) {
    const std::string releases = std::string(older) + " and " + newer;
    CAPTURE(releases);
    Town town;
    town.install("TST0", older);
    town.add_local("daily 13:00");
    const Tzdata other_machine("TST1", newer);
    const auto other = town.node("other");
    // Each goes first on one day, and so fires it.
    for (const bool other_is_first : {false, true}) {
      for (int step = 0; step < 48; ++step) {
        for (const bool is_other : {other_is_first, !other_is_first}) {
          is_other ? other_machine.use() : town.use();
          (is_other ? other : town.scheduler)->run_due();
        }
        town.clock->advance(30min);
      }
      CHECK(town.ran() == "14:00:00");
    }
    const std::string log = town.log();
    CHECK(log.find("new rules") == log.rfind("new rules"));
    CHECK(log == Has("the store has later rules for Test/Town than this machine"));

    town.use();
    town->reschedule("job", "daily 15:00");
    CHECK(town.next() == "16:00:00");
  }
}

TEST_CASE_FIXTURE(Rig, "'@every' waits one period") {
  add("job", "@every 12h");
  scheduler->run_for(11h);
  CHECK(ran() == "");
  scheduler->run_for(13h);
  CHECK(ran() == "00:00:00 12:00:00");
}

TEST_CASE_FIXTURE(OldStore, "stored cron with seven fields keeps its meaning") {
  kill_node();
  sql("UPDATE detent_triggers SET schedule = '0 0 9 * * 1-5 *' WHERE name = 'nightly';"
      "UPDATE detent_calendars SET rules = 'cron * * * * * 2 * # Mondays'");
  Scheduler scheduler(location(), {.clock = std::make_shared<ManualClock>("2090-01-01T00:00:00Z")});
  CHECK(scheduler.trigger("nightly").trigger.schedule == "0 0 9 ? * 1-5 *");
  CHECK(scheduler.trigger("nightly").problem == "");
  CHECK(scheduler.calendars().at(0).rules == "cron * * * ? * 2 * # Mondays");
  CHECK(sql("SELECT count(*) FROM detent_zones WHERE name IN ('Asia/Shanghai', 'Europe/Berlin')") ==
        sql("SELECT 2"));
}

TEST_CASE_FIXTURE(OldStore, "a pending SQL edit accounts for the times of a seven-field schedule") {
  kill_node();
  sql("UPDATE detent_triggers SET schedule = '0 0 9 * * 1-5 *' WHERE name = 'hourly';"
      "UPDATE detent_progress SET next_at = 1000 WHERE id IN (SELECT id FROM detent_triggers WHERE name = "
      "'hourly');"
      "UPDATE triggers SET schedule = '0 0 9 * * 2 *' WHERE name = 'hourly'");
  Scheduler scheduler(location(), {.clock = std::make_shared<ManualClock>("2090-01-01T00:00:00Z")});
  CHECK(scheduler.trigger("hourly").trigger.schedule == "0 0 9 ? * 2 *");
  CHECK(scheduler.runs({.target = "hourly", .after = 0}).back().rule == "changed");
}

TEST_CASE_FIXTURE(OldStore, "a next time that was planned under a zone's former rules is moved") {
  kill_node();
  std::string editor = "an operator";
  std::string expected = "2090-01-02 01:00";
  SUBCASE("planned by a fire") {}
  SUBCASE("but not one that was set in SQL") {
    std::tie(editor, expected) = std::pair("SQL", "2090-01-02 00:00");
  }
  sql(fmt::format(
      "UPDATE detent_triggers SET schedule = 'daily 09:00', zone = 'Asia/Shanghai', jitter = NULL, "
      "changed_by = '{}', "
      "changed_at = {} WHERE name = 'hourly';"
      "UPDATE detent_progress SET next_at = {} WHERE id IN (SELECT id FROM detent_triggers WHERE name = "
      "'hourly')",
      editor, utc("2090-01-01").time_since_epoch().count(), utc("2090-01-02").time_since_epoch().count()));
  CHECK(Scheduler(location()).trigger("hourly").next_fire_time == utc(expected));
}

TEST_CASE_FIXTURE(Town, "a backfill does not repeat days whose times the new rules have moved") {
  add_local("daily 13:00");
  CHECK(ran_by("03 12:00") == "13:00:00 13:00:00");
  update("TST1");
  CHECK(refusal<Conflict>([&] { scheduler->backfill("job", utc("2027-03-01"), scheduler->now()); }) ==
        Has("which may have stood for"));
}

TEST_CASE_FIXTURE(OldStore, "a stored '@every' keeps its phase, and its last time") {
  kill_node();
  const auto planned = [&](const std::string& schedule) {
    sql(fmt::format("UPDATE detent_triggers SET schedule = '{}', anchor = {} WHERE name = 'hourly'", schedule,
                    utc("2027-03-01 00:20").time_since_epoch().count()));
    const TriggerInfo info = Scheduler(location()).trigger("hourly");
    const Schedule parsed = Schedule::parse(info.trigger.schedule);
    return Timeline{parsed, Zone::utc(), info.anchor}.last_between(info.anchor, utc("2027-03-03"));
  };
  SUBCASE("endless") { CHECK(planned("@every 12h") == utc("2027-03-02 12:20")); }
  SUBCASE("counted") { CHECK(planned("@every 12h repeat 1") == utc("2027-03-01 12:20")); }
}

}  // namespace detent::test
