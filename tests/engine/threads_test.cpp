#include <atomic>
#include <latch>
#include <set>

#include "rig.hpp"

// The scheduler on its own threads and the system's clock.

namespace detent::test {

TEST_CASE(
    "a burst runs each trigger once and never early, within the task's limit and with its state in step") {
  constexpr int count = 3000;
  const StoreUnderTest store;
  std::latch recorded(count);
  std::atomic<int> at_once = 0;
  std::atomic<int> faults = 0;
  std::set<std::string> seen;
  Scheduler scheduler(store.location());
  scheduler.register_function("count", [&](JobContext& context) {
    if (++at_once > 1 || scheduler.now() < context.scheduled_time()) ++faults;
    if (context.state() != (seen.empty() ? "" : std::to_string(seen.size()))) ++faults;
    seen.insert(context.trigger());
    context.set_state(std::to_string(seen.size()));
    --at_once;
  });
  scheduler.listen({.finished = [&](const Run&) { recorded.count_down(); }});
  scheduler.add(Task{.name = "count", .class_name = "count"});
  scheduler.start();
  std::vector<Trigger> triggers(count);
  for (std::size_t index = 0; index < triggers.size(); ++index) {
    triggers[index] = {.name = std::to_string(index), .task = "count", .schedule = "every 1h delay 100ms"};
  }
  scheduler.add(triggers);
  recorded.wait();
  CHECK(faults == 0);
  CHECK(seen.size() == count);
  CHECK(store.sql("SELECT status, count(*) FROM runs GROUP BY status") == "succeeded|3000");
}

TEST_CASE("no run starts once a pause or an uninstall has been acknowledged") {
  const StoreUnderTest store;
  std::latch stopped(2);
  std::atomic<int> pausing_runs = 0;
  std::atomic<int> leaving_runs = 0;
  Scheduler scheduler(store.location());
  scheduler.schedule("pausing", "every 1ms", [&](JobContext&) {
    if (++pausing_runs != 50) return;
    scheduler.pause("pausing");
    stopped.count_down();
  });
  scheduler.schedule("leaving", "every 1ms", [&](JobContext& context) {
    if (++leaving_runs != 50) return;
    context.uninstall();
    stopped.count_down();
  });
  scheduler.start();
  stopped.wait();
  scheduler.shutdown();
  CHECK(pausing_runs == 50);
  CHECK(leaving_runs == 50);
  CHECK(store.sql("SELECT count(*) FROM runs WHERE status IN ('queued', 'running')") == "0");
}

TEST_CASE("a shutdown waits for running jobs, until its timeout") {
  const StoreUnderTest store;
  std::latch started(2);
  std::latch may_end(1);
  Scheduler scheduler(store.location());
  scheduler.schedule("ends", "in 0s", [&](JobContext&) {
    started.count_down();
    may_end.wait();
  });
  scheduler.schedule("hangs", "in 0s", [&](JobContext& context) {
    std::latch stopped(1);
    const std::stop_callback on_stop(context.stop_token(), [&] { stopped.count_down(); });
    started.count_down();
    stopped.wait();
  });
  std::latch one_ended(1);
  scheduler.listen({.finished = [&](const Run& run) { one_ended.count_down(run.task == "ends" ? 1 : 0); }});
  scheduler.start();
  started.wait();
  scheduler.stop();
  CHECK_FALSE(scheduler.wait(10ms));
  CHECK(scheduler.running().size() == 2);
  CHECK_THROWS_AS(scheduler.start(), Conflict);
  may_end.count_down();
  one_ended.wait();
  scheduler.shutdown(0ms);
  CHECK(store.sql("SELECT task, status FROM runs ORDER BY task") == "ends|succeeded\nhangs|interrupted");
  CHECK(scheduler.nodes().at(0).state == NodeInfo::State::stopped);
}

}  // namespace detent::test
