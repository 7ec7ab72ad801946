#include "rig.hpp"

namespace detent::test {

TEST_CASE("three tasks set up and changed by SQL alone run each due time once") {
  Rig rig({}, "2027-03-01T17:00:00Z");
  rig->run_due();
  rig.store.sql(R"(
    INSERT INTO tasks (name, class, host) VALUES ('a', 'slow', 'main'), ('b', 'slow', '127.0.0.1'), ('c', 'slow', 'main');
    INSERT INTO triggers (name, task, schedule, zone) VALUES
      ('a', 'a', '0 30,35 17 * * ?', 'UTC'), ('b', 'b', '0 35 17 * * ?', 'UTC'), ('c', 'c', '0 40,45 17 * * ?', 'UTC'))");
  rig->run_until(utc("2027-03-01T17:35:30Z"));
  CHECK(rig.store.sql("SELECT task FROM runs WHERE status = 'running' ORDER BY task") == "a\nb");
  rig.store.sql("UPDATE triggers SET schedule = '0 42 17 * * ?' WHERE name = 'b'");
  rig->run_until(utc("2027-03-01T17:40:30Z"));
  rig.store.sql("UPDATE triggers SET state = 'paused' WHERE name = 'c'");
  rig->run_until(utc("2027-03-01T18:00:00Z"));
  CHECK(rig.ran() == "17:30:00 17:35:00 17:35:00 17:40:00 17:42:00");
  CHECK(rig.store.sql("SELECT name, state, fire_count FROM triggers ORDER BY name") ==
        "a|active|2\nb|active|2\nc|paused|1");
  CHECK(rig.why("c") == Has("paused by "));

  rig.store.sql("UPDATE triggers SET state = 'ACTIVE' WHERE name = 'c'");
  CHECK(rig->trigger("c").next_fire_time == utc("2027-03-02T17:40:00Z"));
}

TEST_CASE("an edit of one column leaves the plan alone, and next_fire_time sets it") {
  Rig rig;
  rig.add("tick", "every 1h");
  rig->run_for(10min);
  rig.store.sql("UPDATE triggers SET priority = 9, description = 'x'");
  CHECK(rig->trigger("tick").next_fire_time == utc("2027-03-01T13:00:00Z"));
  rig.store.sql("UPDATE triggers SET next_fire_time = '2027-03-01T20:20:00+08:00'");
  rig->run_for(1h);
  CHECK(rig.ran() == "12:00:00 12:20:00 13:00:00");
  CHECK_THROWS(rig.store.sql("UPDATE triggers SET next_fire_time = 'soon'"));
  CHECK_THROWS(rig.store.sql("UPDATE triggers SET state = 'asleep'"));
  CHECK_THROWS(rig.store.sql("UPDATE triggers SET name = 'tock'"));
  CHECK_THROWS(
      rig.store.sql("INSERT INTO triggers (name, task, schedule) VALUES ('tick', 'tick', 'every 1m')"));
}

TEST_CASE("a row that cannot be understood is invalid until it is corrected, and harms no other") {
  Rig rig;
  rig.add("good", "every 1m");
  rig.add("bad", "every 1m delay 30s");
  rig->run_due();
  std::string fault;
  std::string cure;
  std::string reason;
  SUBCASE("schedule") {
    fault = "UPDATE triggers SET schedule = '61 * * * *'", cure = "UPDATE triggers SET schedule = 'every 1m'",
    reason = "minute";
  }
  SUBCASE("zone") {
    fault = "UPDATE triggers SET zone = 'Mars/Base'", cure = "UPDATE triggers SET zone = 'UTC'",
    reason = "Mars";
  }
  SUBCASE("parameters") {
    fault = "UPDATE triggers SET params = '[1]'", cure = "UPDATE triggers SET params = NULL", reason = "JSON";
  }
  SUBCASE("task") {
    fault = "UPDATE triggers SET task = 'gone'", cure = "UPDATE triggers SET task = 'bad'",
    reason = "no task 'gone'";
  }
  SUBCASE("task's option") {
    fault = "UPDATE tasks SET timeout = 'soon'", cure = "UPDATE tasks SET timeout = '5s'", reason = "soon";
  }
  SUBCASE("cycle") {
    fault = "UPDATE triggers SET schedule = 'after bad'", cure = "UPDATE triggers SET schedule = 'every 1m'",
    reason = "bad -> bad";
  }
  rig.store.sql(fault + " WHERE name = 'bad'");
  rig->run_for(1min);
  CHECK(rig.store.sql("SELECT state, fire_count FROM triggers ORDER BY name") == "invalid|0\nactive|2");
  CHECK(rig.store.sql("SELECT problem FROM triggers WHERE name = 'bad'") == Has(reason));
  rig.store.sql(cure + " WHERE name = 'bad'");
  rig->run_for(1min);
  CHECK(rig->trigger("bad").state == TriggerState::active);
  CHECK(rig->trigger("bad").fire_count > 0);
}

TEST_CASE("a trigger may come before its task, and joins the task's service") {
  Rig rig;
  rig.add("report", "daily 09:00", {.service = "billing"}, {.service = "billing"});
  rig->run_due();
  rig.store.sql(
      "INSERT INTO triggers (name, task, schedule) VALUES ('early', 'late', 'in 10s'), ('extra', 'report', "
      "'in 20s')");
  rig->run_due();
  CHECK(rig->trigger("early").state == TriggerState::invalid);
  rig.store.sql("INSERT INTO tasks (name, command, concurrency, retries) VALUES ('late', 'echo hi', 2, 1)");
  rig->run_for(1min);
  CHECK(rig.store.sql("SELECT service, task, status FROM runs ORDER BY id") ==
        "default|late|succeeded\nbilling|report|succeeded");
}

TEST_CASE("a deleted row is gone from the view, keeps its history, and can be inserted again") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_due();
  rig.store.sql("DELETE FROM triggers; DELETE FROM tasks");
  rig->run_for(5min);
  CHECK(rig.store.sql(
            "SELECT (SELECT count(*) FROM triggers), (SELECT count(*) FROM tasks), trigger_name FROM runs") ==
        "0|0|tick");
  rig.store.sql(
      "INSERT INTO tasks (name, class) VALUES ('tick', 'record');"
      "INSERT INTO triggers (name, task, schedule, state) VALUES ('tick', 'tick', 'every 1m delay 10s', "
      "'paused')");
  rig->run_for(1min);
  rig->resume("tick");
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 12:06:10");
}

TEST_CASE("several edits of a trigger while no scheduler runs add up") {
  Rig rig;
  rig.add("tick", "daily 09:00");
  rig.store.sql(
      "UPDATE triggers SET state = 'paused'; UPDATE triggers SET schedule = 'at 2099-01-01T00:00:00Z';"
      "UPDATE triggers SET state = 'active'; UPDATE triggers SET priority = 7");
  const TriggerInfo info = rig->trigger("tick");
  CHECK(info.state == TriggerState::active);
  CHECK(info.next_fire_time == utc("2099-01-01"));
  CHECK(info.trigger.priority == 7);
}

TEST_CASE("a row that cannot be read fails the query with its cause, and the store goes on") {
  Rig rig;
  for (const char* name : {"a", "b", "c"}) rig.add(name, "every 1h");
  rig.store.sql("UPDATE detent_progress SET state = 'dozing' WHERE id = 2");
  CHECK(refusal([&] { rig->triggers(); }) == Has("dozing"));
  rig.store.sql("UPDATE detent_progress SET state = 'active'");
  CHECK(rig->triggers().size() == 3);
}

}  // namespace detent::test
