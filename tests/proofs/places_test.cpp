#include "engine/rig.hpp"

// What people do to a SQLite store's files.

namespace detent::test {
namespace {

namespace fs = std::filesystem;

}  // namespace

TEST_CASE("a second path to a store is refused, unless it leads to the same side files") {
  Rig rig;
  rig.add("tick", "every 1m");
  const std::string other = rig.store.scratch() / "other.db";
  fs::create_symlink(rig.store.location(), other);
  CHECK(Control(other).location() == rig->location());
  fs::remove(other);
  fs::create_hard_link(rig.store.location(), other);
  CHECK(refusal<StoreError>([&] { Scheduler second(other); }) == Has("another hard link"));
}

TEST_CASE("a store that leaves its place takes no more work, and loses none that it took") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_due();
  const std::string place = rig.store.location();
  const std::string aside = rig.store.scratch() / "aside.db";
  rig.store.sql("VACUUM INTO '" + rig.store.scratch() / "backup.db'");
  rig.add("late", "in 1h");

  std::string kept = aside;
  SUBCASE("moved") { fs::rename(place, aside); }
  SUBCASE("replaced") {
    fs::rename(place, aside);
    fs::rename(rig.store.scratch() / "backup.db", place);
  }
  SUBCASE("without its WAL") { fs::remove((kept = place) + "-wal"); }
  CHECK(refusal<StoreError>([&] { rig.add("lost", "in 1h"); }) == Has("deleted, moved or replaced"));
  rig.clock->advance(1min);
  CHECK_THROWS_AS(rig->run_due(), StoreError);
  CHECK(rig.ran() == "12:00:00");
  rig.scheduler.reset();
  CHECK(Control(kept).triggers().size() == 2);
  if (kept != place && fs::exists(place)) CHECK(Control(place).triggers().size() == 1);
}

TEST_CASE("a scheduler whose store was replaced leaves the new one's commits alone") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_due();
  rig.store.sql("VACUUM INTO '" + rig.store.scratch() / "backup.db'");
  fs::rename(rig.store.scratch() / "backup.db", rig.store.location());
  CHECK_THROWS_AS(rig->triggers(), StoreError);
  Process other({"sh", "-c",
                 "(echo \"UPDATE tasks SET description = 'new'; SELECT 'done';\"; sleep 60) | sqlite3 -cmd "
                 "'PRAGMA journal_mode = WAL' tasks.db"},
                {.dir = rig.store.scratch().path()});
  REQUIRE(other.says("done"));
  CHECK_THROWS_AS(rig->pause("tick"), StoreError);
  CHECK(run_program({"sqlite3", rig.store.location(), "SELECT description FROM tasks"}).out == "new\n");
}

TEST_CASE("a store that is put back goes on") {
  Rig rig;
  rig.add("tick", "every 1m");
  rig->run_due();
  fs::rename(rig.store.location(), rig.store.scratch() / "aside.db");
  CHECK_THROWS_AS(rig->run_due(), StoreError);
  fs::rename(rig.store.scratch() / "aside.db", rig.store.location());
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 12:01:00");
}

TEST_CASE("a node whose journal is deleted makes it again") {
  Rig rig;
  rig.add("long", "every 1h", {.class_name = "slow"});
  rig->run_due();
  const auto other = rig.node("other");
  fs::remove(rig.store.location() + "-node-" + rig.store.sql("SELECT journal FROM detent_nodes"));
  std::string expected = "succeeded";
  SUBCASE("before another notices") {}
  SUBCASE("after") {
    other->run_due();
    expected = "interrupted";
  }
  for (int round = 0; round < 3; ++round) {
    rig->run_for(30s);
    other->run_due();
  }
  CHECK(rig.history() == expected);
  CHECK(rig.store.sql("SELECT state FROM detent_nodes") == "alive\nalive");
}

TEST_CASE("the shell's .dump and .clone make stores, in each format") {
  const StoreUnderTest store;
  SUBCASE("1") { store.restore("1"); }
  SUBCASE("the present one") {
    Scheduler(store.location()).schedule("tick", "every 1m", [](JobContext&) {});
  }
  REQUIRE(run_program(
              {"sh", "-c", "sqlite3 tasks.db .dump | sqlite3 dump.db && sqlite3 tasks.db '.clone clone.db'"},
              {.dir = store.scratch().path()})
              .status == 0);
  const std::size_t triggers = Control(store.location()).triggers().size();
  for (const char* copy : {"dump.db", "clone.db"}) {
    Scheduler scheduler(store.scratch() / copy);
    CHECK(scheduler.triggers().size() == triggers);
    scheduler.schedule("more", "every 1m", [](JobContext&) {});
  }
}

TEST_CASE("a forgotten reader that makes the WAL grow is logged") {
  Rig rig;
  rig->run_due();
  Process reader(
      {"sh", "-c", "(echo \"BEGIN; SELECT 'reading', count(*) FROM tasks;\"; sleep 60) | sqlite3 tasks.db"},
      {.dir = rig.store.scratch().path()});
  REQUIRE(reader.says("reading"));
  for (int index = 0; index < 80; ++index) {
    rig->add(Task{.name = fmt::format("t{}", index),
                  .class_name = "noop",
                  .params = {{"load", std::string(900'000, 'x')}}});
  }
  rig->run_due();
  CHECK(rig.log() == Has("has left a transaction or a query open"));
}

}  // namespace detent::test
