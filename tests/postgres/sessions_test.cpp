#include <fmt/format.h>

#include <future>

#include "engine/rig.hpp"
#include "support/postgres_server.hpp"

namespace detent::test {

TEST_CASE("psql's own literals and types work in the views") {
  Rig rig;
  rig.store.sql(R"(
    INSERT INTO tasks (name, class, concurrency, retries, recover, params)
      VALUES ('report', 'record', 4, 2, true, jsonb_build_object('region', 'east'));
    INSERT INTO triggers (name, task, schedule, priority, next_fire_time)
      VALUES ('yearly', 'report', '@yearly', 9, timestamptz '2027-03-01 13:00:00.123+01' + interval '5 min'))");
  const Task task = rig->tasks().at(0).task;
  CHECK(task.concurrency == 4);
  CHECK(task.retries == 2);
  CHECK(task.recover);
  CHECK(task.params.at("region") == "east");
  rig->run_for(6min);
  CHECK(rig.store.sql("SELECT scheduled_time, pg_typeof(finished_time) FROM runs") ==
        "2027-03-01 12:05:00.123+00|timestamp with time zone");
  CHECK(rig.store.sql("UPDATE tasks SET recover = false RETURNING name") == "report");
  CHECK_FALSE(rig->tasks().at(0).task.recover);
  CHECK(refusal<std::runtime_error>([&] {
          rig.store.sql("UPDATE triggers SET next_fire_time = 'infinity'");
        }) == Has("is not a time"));
}

TEST_CASE("an operator's transaction holds the write lock of its own store alone, and not for ever") {
  Rig rig;
  Rig other;
  rig.add("tick", "every 1m");
  const PostgresShell shell(rig.store.location());
  shell("BEGIN; UPDATE triggers SET priority = 9");
  CHECK(shell("SHOW idle_in_transaction_session_timeout") == "1min");
  other.add("tick", "every 1m");
  CHECK(rig->trigger("tick").trigger.priority == 5);

  auto paused = std::async(std::launch::async, [&] { rig->pause("tick"); });
  REQUIRE(eventually([&] { return shell("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1"; }));
  shell("COMMIT");
  paused.get();
  CHECK(rig.store.sql("SELECT priority, state FROM triggers") == "9|paused");
  CHECK(shell("SHOW idle_in_transaction_session_timeout") == "0");
}

TEST_CASE("a grant on the views is enough to edit them, and gives nothing more") {
  Rig rig;
  rig.add("tick", "every 1m");
  const std::string schema = rig.store.sql("SELECT current_schema()");
  rig.store.sql(
      fmt::format("CREATE ROLE clerk; GRANT USAGE ON SCHEMA {} TO clerk; GRANT SELECT ON tasks TO clerk; "
                  "GRANT ALL ON triggers TO clerk",
                  schema));
  const PostgresShell clerk(rig.store.location());
  clerk("SET SESSION AUTHORIZATION clerk");
  clerk(
      "UPDATE triggers SET state = 'paused'; INSERT INTO triggers (name, task, schedule) VALUES ('tock', "
      "'tick', '@daily')");
  CHECK(rig->holds().at(0).who == "SQL (clerk)");
  CHECK(rig->triggers().size() == 2);
  for (const char* more :
       {"UPDATE tasks SET class = 'log'", "SELECT * FROM detent_tasks",
        "CREATE TEMP VIEW mine AS SELECT * FROM tasks; CREATE TRIGGER sly INSTEAD OF UPDATE ON mine "
        "FOR EACH ROW EXECUTE FUNCTION detent_update_tasks()"}) {
    CHECK(refusal<std::runtime_error>([&] { clerk(more); }) == Has("permission denied"));
  }
}

TEST_CASE("a store is made, migrated and used under a publication of all tables") {
  const StoreUnderTest old;
  old.restore("1-shop");
  old.sql("CREATE PUBLICATION everything FOR ALL TABLES");
  const std::shared_ptr<void> drop(nullptr, [&](void*) { old.sql("DROP PUBLICATION everything"); });
  const Scheduler migrated(old.location());
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_for(1min);
  CHECK(rig.history() == "succeeded succeeded");
  for (const StoreUnderTest* store : {&old, &std::as_const(rig.store)}) {
    CHECK(store
              ->sql("SELECT relname FROM pg_class t WHERE relnamespace = current_schema()::regnamespace AND "
                    "relkind = 'r' "
                    "AND relreplident <> 'f' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = t.oid AND "
                    "indisprimary)")
              .empty());
  }
}

TEST_CASE("an edit from a snapshot that a fire has overtaken is refused") {
  Rig rig;
  rig.add("tick", "every 1m");
  const PostgresShell shell(rig.store.location());
  shell("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM triggers");
  rig->run_due();
  CHECK(refusal<std::runtime_error>([&] { shell("DELETE FROM triggers"); }) == Has("could not serialize"));
}

TEST_CASE("connections that the server has ended are made again, unnoticed") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_due();
  rig.store.sql(
      "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'detent'");
  rig->run_for(1min);
  CHECK(rig.history() == "succeeded succeeded");
}

TEST_CASE("commits are durable, whatever the session was set to") {
  const StoreUnderTest store;
  Control control(store.location() + "%20-csynchronous_commit%3Doff", Control::IfMissing::create);
  store.sql("ALTER TABLE detent_tasks ADD durability text DEFAULT current_setting('synchronous_commit')");
  control.add(Task{.name = "report", .class_name = "noop"});
  CHECK(store.sql("SELECT durability FROM detent_tasks") == "on");
}

// Large batches take other statements than small ones: COPY, and ranges of keys with gaps between them.
TEST_CASE("a large store fires as a small one does, and survives a copy to a file and back") {
  Rig rig({.threads = 2000, .dry_run = true});
  const Task task{.name = "mail", .class_name = "record", .concurrency = Task::unlimited};
  std::vector<Trigger> triggers;
  triggers.reserve(1500);
  for (int index = 0; index < 1500; ++index) {
    triggers.push_back({.name = "überall '\\" + std::to_string(index),
                        .task = "mail",
                        .schedule = index % 500 == 100 ? "every 2m" : "every 1m",
                        .zone = "UTC"});
  }
  rig->add(triggers, {&task, 1});
  rig->replace(NamedCalendar{.name = "holidays", .rules = "dates 2031-12-25"});
  rig->run_for(1min);
  rig->pause(triggers[7].name);
  rig->fire("mail");
  CHECK(rig.store.sql("SELECT fire_count, count(*) FROM triggers GROUP BY 1 ORDER BY 1") == "1|3\n2|1497");
  CHECK(rig.store.sql("SELECT count(DISTINCT (trigger_name, scheduled_time)) FROM runs "
                      "WHERE status = 'succeeded'") == "2997");

  const std::string file = rig.store.scratch() / "copy.db";
  CHECK(refusal<Conflict>([&] { rig->copy_to(file); }) == Has("stop it first"));
  CHECK_FALSE(std::filesystem::exists(file));
  rig->shutdown();
  CHECK(refusal<Conflict>([&] { rig->copy_to(rig.store.location()); }) == Has("itself"));
  CHECK(rig->copy_to(file).runs == 2998);
  const StoreUnderTest back;
  CHECK(Control(file).copy_to(back.location()).triggers == 1500);
  std::istringstream tables(back.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"));
  for (std::string table; tables >> table;) {
    const std::string digest = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM " + table + " t";
    CHECK_MESSAGE(back.sql(digest) == rig.store.sql(digest), table);
  }
}

}  // namespace detent::test
