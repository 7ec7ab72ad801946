#include <future>

#include "engine/rig.hpp"
#include "support/old_store.hpp"
#include "support/postgres_server.hpp"

namespace detent::test {
namespace {

/// A new node that is opening the store on a thread of its own.
class Newcomer {
 public:
  explicit Newcomer(const std::string& location)
      : opened_(std::async(std::launch::async, [this, location] {
          const Scheduler scheduler(location, {.log = [this](LogLevel, std::string_view line) {
                                      const std::scoped_lock lock(mutex_);
                                      log_.append(line).append("\n");
                                    }});
        })) {}

  bool says(const std::string& text) {
    return eventually([&] {
      const std::scoped_lock lock(mutex_);
      return log_ == Has(text);
    });
  }
  void finish() { opened_.get(); }

 private:
  std::mutex mutex_;
  std::string log_;
  std::future<void> opened_;
};

TEST_CASE_FIXTURE(OldStore, "grants on the views, and views built on them, outlive a migration") {
  kill_node();
  sql("CREATE ROLE report_reader; GRANT SELECT ON triggers TO report_reader; "
      "CREATE VIEW busy AS SELECT name FROM triggers WHERE priority = 0");
  const Scheduler scheduler(location());
  CHECK(sql("SELECT has_table_privilege('report_reader', 'triggers', 'SELECT'); SELECT * FROM busy") ==
        "t\nnightly");
}

TEST_CASE_FIXTURE(OldStore, "a long migration says where it is, and one that is cut off changes nothing") {
  kill_node();
  const std::string before = schema() + views();
  sql("CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(30); END'; "
      "CREATE EVENT TRIGGER dawdle ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION "
      "dawdle()");
  Newcomer node(location());
  CHECK(node.says(", building indexes; 1s so far"));
  sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  CHECK_THROWS_AS(node.finish(), StoreError);
  sql("DROP FUNCTION dawdle CASCADE");
  CHECK(schema() + views() == before);
}

TEST_CASE_FIXTURE(OldStore, "a long reader puts a migration off, and other readers go on meanwhile") {
  kill_node();
  const PostgresShell backup(location());
  backup("BEGIN; SELECT count(*) FROM triggers");
  Newcomer node(location());
  CHECK(node.says("waiting to migrate"));
  CHECK(sql("SELECT count(*) FROM triggers") == "9");
  backup("COMMIT");
  node.finish();
  CHECK_FALSE(serves_old_release());
}

TEST_CASE_FIXTURE(OldStore, "an older node on another machine is waited for until its lease has run out") {
  lose_journal();
  const std::string renew = "UPDATE detent_nodes SET seen_at = extract(epoch FROM now()) * 1000";
  // Its lease is long over, as after an outage, and it still gets the time to be heard from.
  Newcomer node(location());
  CHECK(node.says("old (pid "));
  sql(renew);
  CHECK(refusal<StoreError>([&] { Control(location()).pause("hourly"); }) == Has("stop them first"));
  CHECK(node.says("migrated "));
  node.finish();

  // It is dead for good, however it comes back. It can find that out, and cannot join again.
  sql(renew);
  Scheduler scheduler(location());
  scheduler.start();
  CHECK(sql("SELECT last_task > 0 AND catalog > 0 FROM detent_store; "
            "SELECT state, seen_at > 0, batch > 0 FROM detent_nodes WHERE name = 'old'") == "t\ndead|t|t");
  CHECK_THROWS(sql("INSERT INTO detent_nodes VALUES (9, 'old', 'h', 1, 'j', 'alive', 0, 0, 0, '{}'::text)"));
}

}  // namespace
}  // namespace detent::test
