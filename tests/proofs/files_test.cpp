#include <doctest/doctest.h>

#include "engine/rig.hpp"
#include "support/process.hpp"

namespace detent::test {
namespace {

TEST_CASE("a newer, foreign or damaged database is refused with its bytes untouched") {
  const StoreUnderTest store;
  const Scratch& folder = store.scratch();
  Scheduler(store.location()).schedule("tick", "every 1m", [](JobContext&) {});
  std::string bytes = folder.read("tasks.db");
  std::string cause = "damaged";
  SUBCASE("newer") {
    store.sql("PRAGMA user_version = 99");
    cause = "a newer Detent";
  }
  SUBCASE("another program's") {
    folder.write("tasks.db", "");
    store.sql("CREATE TABLE tasks (name TEXT); INSERT INTO tasks VALUES ('buy milk')");
    cause = "another program";
  }
  SUBCASE("no database at all") {
    folder.write("tasks.db", "<tasks>\n  <task name='given as --db by mistake'/>\n</tasks>\n");
    cause = "not a Detent database";
  }
  SUBCASE("cut short") { folder.write("tasks.db", bytes.substr(0, bytes.size() / 2)); }
  SUBCASE("with a page of noise") { folder.write("tasks.db", bytes.replace(4096, 4096, 4096, '\x5a')); }

  bytes = folder.read("tasks.db");
  CHECK(refusal<StoreError>([&] { Scheduler scheduler(store.location()); }) == Has(cause));
  CHECK(refusal<StoreError>([&] { Control control(store.location()); }) == Has(cause));
  CHECK((folder.read("tasks.db") == bytes));
}

TEST_CASE("a backup of a live store carries on from its moment") {
  Rig rig;
  rig.add("steady", "every 10s");
  rig.add("long", "every 1h", {.class_name = "slow"});
  rig.add("held", "in 1d");
  rig->pause("held");
  rig->run_for(25s);

  const std::string backup = rig.store.scratch() / "backup.db";
  SUBCASE("by VACUUM INTO") { rig.store.sql("VACUUM INTO '" + backup + "'"); }
  SUBCASE("by the shell's .backup") {
    REQUIRE(run_program({"sqlite3", rig.store.location(), ".backup " + backup}).status == 0);
  }
  rig->run_for(10s);
  CHECK(rig->trigger("steady").fire_count == 4);

  rig.scheduler.reset();
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(rig.store.location() + suffix);
  std::filesystem::copy(backup, rig.store.location());
  rig.open();
  rig.ran();
  rig->run_for(5s);
  // The backup does not know that 12:00:30 has run.
  CHECK(rig.ran() == "12:00:30 12:00:40");
  CHECK(rig.history("long") == "interrupted");
  CHECK(rig->trigger("held").state == TriggerState::paused);
  CHECK(rig.store.sql("PRAGMA journal_mode; PRAGMA integrity_check") == "wal\nok");
}

}  // namespace
}  // namespace detent::test
