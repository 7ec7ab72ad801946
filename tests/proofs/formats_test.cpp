#include "engine/rig.hpp"

// formats/ has a store as each format's release wrote it, with what its views showed. They never change.

namespace detent::test {

TEST_CASE("a store of format 1 opens whole, and goes on where it stopped") {
  const std::filesystem::path formats = DETENT_SOURCE_DIR "/tests/proofs/formats";
  const StoreUnderTest store;
  store.restore("1");
  const auto clock = std::make_shared<ManualClock>("2090-01-01T00:00:00Z");
  Scheduler scheduler(store.location(), {.clock = clock});
  CHECK(store.sql(read_file(formats / "1.sql")) + "\n" == read_file(formats / "1.txt"));
  CHECK(scheduler.calendars("shop").at(0).rules == "weekdays sat, sun");

  scheduler.run_due();
  CHECK(scheduler.runs({.target = "flaky", .limit = 1}).at(0).attempt == 2);
  CHECK(scheduler.trigger("held").state == TriggerState::paused);
  CHECK(scheduler.trigger("hourly").next_fire_time > scheduler.now());
  CHECK(scheduler.trigger("hourly").misfire_count == 1);
  CHECK(scheduler.runs({.target = "cut-off"}).back().status == RunStatus::interrupted);
}

}  // namespace detent::test
