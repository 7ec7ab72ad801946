#include <sys/wait.h>

#include <csignal>

#include "disk.hpp"
#include "engine/rig.hpp"
#include "support/old_store.hpp"

namespace detent::test {
namespace {

/// Whatever cut a migration short, the store is whole in one format or the other, and the next start copes.
/// Returns whether it was still the old one.
bool check_whole(const OldStore& store, const std::string& old_schema, const std::string& views) {
  const bool is_old = store.serves_old_release();
  CHECK((store.schema() == old_schema) == is_old);
  CHECK(store.sql("PRAGMA integrity_check") == "ok");
  CHECK(store.views() == views);
  CHECK(Scheduler(store.location()).triggers().size() == 9);
  CHECK(store.views() == views);
  return is_old;
}

TEST_CASE("a migration survives kill -9 or a full disk at any write") {
  bool is_killed = false;
  SUBCASE("kill -9") { is_killed = true; }
  SUBCASE("a full disk") {}

  const Disk sound;
  int left_old = 0;
  for (int countdown = 0;; ++countdown) {
    CAPTURE(countdown);
    OldStore store;
    store.kill_node();
    const std::string schema = store.schema();
    const std::string views = store.views();
    const pid_t child = fork();
    if (child == 0) {
      const Disk disk([&](Disk::Operation, const std::string&) {
        if (countdown-- > 0) return SQLITE_OK;
        if (is_killed) kill(getpid(), SIGKILL);
        return SQLITE_FULL;
      });
      try {
        const Scheduler scheduler(store.location());
      } catch (const StoreError&) {
        _exit(1);
      }
      _exit(countdown < 0 ? 1 : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    left_old += check_whole(store, schema, views) ? 1 : 0;
    if (status == 0) break;
  }
  CHECK(left_old > 10);
}

TEST_CASE_FIXTURE(OldStore, "users' own views and tables in the file outlive a migration") {
  kill_node();
  sql("CREATE VIEW busy AS SELECT name FROM triggers WHERE priority = 0; CREATE TABLE notes (text); "
      "CREATE VIEW broken AS SELECT * FROM gone; CREATE TABLE \"detent_past_2026-12\" (\"order\")");
  CHECK(Control(location()).triggers().size() == 9);
  const Scheduler scheduler(location());
  CHECK(sql("SELECT * FROM busy; SELECT count(*) FROM notes") == "nightly\n0");
}

TEST_CASE("a copy leaves users' own tables alone") {
  Rig source;
  const Rig target;
  source.store.sql("CREATE TABLE detent_notes (text); INSERT INTO detent_notes VALUES ('theirs')");
  target.store.sql("CREATE TABLE detent_notes (text); INSERT INTO detent_notes VALUES ('mine')");
  source->copy_to(target.store.location());
  CHECK(target.store.sql("SELECT * FROM detent_notes") == "mine");
}

TEST_CASE("a store that a later release migrates meanwhile is not written again") {
  Rig rig;
  rig.add("job", "every 1h");
  rig.store.sql("PRAGMA user_version = 3");
  CHECK(refusal<StoreError>([&] { rig->pause("job"); }) == Has("a newer Detent"));
  CHECK(rig.store.sql("SELECT state FROM triggers") == "active");
}

}  // namespace
}  // namespace detent::test
