#include <detent/tasks_file.hpp>

#include <future>

#include "rig.hpp"
#include "support/old_store.hpp"

namespace detent::test {
namespace {

Declaration shop_file() {
  std::ifstream text(DETENT_SOURCE_DIR "/tests/proofs/formats/shop.xml");
  return read_tasks_file(text, "/srv/shop/tasks.xml");
}

Options much_later() { return {.clock = std::make_shared<ManualClock>("2090-01-01T00:00:00Z")}; }

TEST_CASE_FIXTURE(OldStore, "a migrated store shows what it showed, and is built like a new one") {
  kill_node();
  const std::string before = views();
  std::string log;
  const Scheduler scheduler(location(), {.log = [&](LogLevel, std::string_view line) { log += line; }});
  CHECK(log == Has("from format 1 to 2, with 9 triggers and 3 past runs"));
  CHECK(views() == before);
  CHECK_FALSE(serves_old_release());

  const StoreUnderTest fresh;
  const Control made(fresh.location(), Control::IfMissing::create);
  CHECK(schema() == fresh.schema());
}

TEST_CASE_FIXTURE(OldStore, "a file that has not changed does not look changed after a migration") {
  kill_node();
  Scheduler scheduler(location(), much_later());
  const ChangeCount count = scheduler.load(shop_file());
  CHECK(count.unchanged == 14);
  CHECK(count.added + count.changed + count.removed == 0);
  CHECK(scheduler.trigger("nightly").trigger.schedule == "45 3 * * *");
  CHECK(scheduler.tasks("export").at(0).task.retries == 9);
  CHECK(scheduler.tasks("call").at(0).paused);
  CHECK(scheduler.calendars().at(0).rules == "weekdays sun");
  // Unnamed timers get the names that they had, in a new store too.
  for (const std::string& name : trigger_names(shop_file())) CHECK_NOTHROW(scheduler.trigger(name));
}

TEST_CASE_FIXTURE(OldStore, "a migrated store goes on where the old release stopped") {
  kill_node();
  Scheduler scheduler(location(), much_later());
  CHECK(scheduler.trigger("typo").state == TriggerState::invalid);
  CHECK(scheduler.trigger("reminder").trigger.jitter == 1min);
  scheduler.run_due();
  CHECK(scheduler.runs({.target = "cut-off"}).back().status == RunStatus::interrupted);
  CHECK(scheduler.trigger("hourly").misfire_count == 1);
  sql("UPDATE triggers SET start_time = '2091-01-01 00:00:00Z' WHERE name = 'hourly'");
  CHECK(scheduler.trigger("hourly").next_fire_time == utc("2091-01-01T00:00:00Z"));
}

TEST_CASE_FIXTURE(OldStore, "a task whose number the old release wrapped around goes on as it did") {
  kill_node();
  sql("UPDATE detent_tasks SET retries = 4294967297 WHERE name = 'hourly'");
  const Scheduler scheduler(location());
  CHECK(scheduler.tasks("hourly").at(0).problem == "");
  CHECK(scheduler.tasks("hourly").at(0).task.retries == 1);
}

TEST_CASE_FIXTURE(OldStore, "reading or copying an older store does not migrate it") {
  const std::string before = schema() + views();
  Control control(location());
  CHECK(control.nodes().at(0).name == "old");
  CHECK(control.trigger("nightly").trigger.jitter == 90s);
  CHECK(control.trigger("typo").state == TriggerState::invalid);
  CHECK(control.runs({.target = "flaky", .with_output = true}).back().output == "no luck\n");
  CHECK(control.why("nightly").subject == "trigger shop/nightly");

  kill_node();
  CHECK(control.copy_to(scratch() / "copy.db").triggers == 9);
  CHECK(Control(scratch() / "copy.db").declare(shop_file()).unchanged == 14);
  CHECK(schema() + views() == before);

  // The same handle goes over to the store itself once that has been migrated.
  Scheduler(location()).pause("hourly");
  CHECK(control.trigger("hourly").state == TriggerState::paused);
}

TEST_CASE_FIXTURE(OldStore, "a change migrates an older store, unless it fails or an older node is running") {
  Control control(location());
  CHECK(refusal<StoreError>([&] { control.pause("hourly"); }) == Has("old (pid "));
  kill_node();
  CHECK(refusal([&] { control.pause("hourli"); }) == Has("did you mean 'hourly'"));
  CHECK(serves_old_release());
  control.pause("hourly");
  CHECK_FALSE(serves_old_release());
  CHECK(sql("SELECT state FROM triggers WHERE name = 'hourly'") == "paused");
}

TEST_CASE_FIXTURE(OldStore, "new nodes wait for an older one to exit, naming it, and one of them migrates") {
  std::mutex mutex;
  std::condition_variable logged;
  int waiting = 0;
  int migrations = 0;
  const auto start = [&] {
    const Scheduler scheduler(location(), {.log = [&](LogLevel, std::string_view line) {
                                const std::scoped_lock lock(mutex);
                                waiting += std::string(line) == Has("on shop-1). Waiting") ? 1 : 0;
                                migrations += line.starts_with("migrated ") ? 1 : 0;
                                logged.notify_all();
                              }});
    return scheduler.triggers().size();
  };
  std::array nodes{std::async(std::launch::async, start), std::async(std::launch::async, start)};
  {
    std::unique_lock lock(mutex);
    CHECK(logged.wait_for(lock, 30s, [&] { return waiting >= 2; }));
  }
  CHECK(serves_old_release());
  SUBCASE("it is killed") { kill_node(); }
  SUBCASE("it shuts down") { sql("UPDATE detent_nodes SET state = 'stopped'"); }
  for (auto& node : nodes) CHECK(node.get() == 9);
  CHECK(migrations == 1);
}

}  // namespace
}  // namespace detent::test
