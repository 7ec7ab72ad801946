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
  const PostgresShell reader(location());
  reader("BEGIN; SELECT count(*) FROM detent_triggers");
  Newcomer first(location());
  CHECK(first.says("step 1 of 4, changing columns; 1s so far"));
  sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted AND relation = "
      "'detent_triggers'::regclass");
  CHECK_THROWS_AS(first.finish(), StoreError);
  CHECK(schema() + views() == before);

  // A reader that outlasts the wait for a lock, as a backup does, only puts it off.
  Newcomer second(location());
  CHECK(second.says("waiting to migrate"));
  reader("COMMIT");
  second.finish();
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
  CHECK_THROWS(sql(renew));
}

}  // namespace
}  // namespace detent::test
