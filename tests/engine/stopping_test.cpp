#include <atomic>
#include <future>
#include <latch>

#include "rig.hpp"

// Stopping a scheduler from where that is awkward: before it runs, and from its own jobs and listeners.

namespace detent::test {
namespace {

bool has_left(const StoreUnderTest& store) {
  return eventually([&] { return store.sql("SELECT state FROM detent_nodes") == "stopped"; });
}

}  // namespace

TEST_CASE("a stop before run is kept, until it has been waited for") {
  const StoreUnderTest store;
  Scheduler scheduler(store.location());
  int runs = 0;
  scheduler.schedule("once", "every 1h", [&](JobContext&) {
    ++runs;
    scheduler.stop();
  });
  scheduler.stop();
  scheduler.run();
  CHECK(runs == 0);
  scheduler.shutdown();
  scheduler.run();
  CHECK(runs == 1);
}

TEST_CASE("a job or a listener may shut its scheduler down, but not wait for it") {
  const StoreUnderTest store;
  Scheduler scheduler(store.location());
  scheduler.schedule("job", "every 1h", [&](JobContext& job) {
    job.note(refusal<Conflict>([&] { scheduler.wait(); }));
    if (job.params().contains("from")) scheduler.shutdown();
  });
  SUBCASE("a job") {
    scheduler.replace(Task{.name = "job", .class_name = "job", .params = {{"from", "job"}}});
  }
  SUBCASE("started") {
    scheduler.listen({.started = [&](const Run&) { scheduler.shutdown(); }});
  }
  SUBCASE("finished") {
    scheduler.listen({.finished = [&](const Run&) { scheduler.shutdown(); }});
  }
  scheduler.run();
  CHECK(store.sql("SELECT status, message FROM runs") == Has("succeeded|a job or a listener cannot wait"));
}

TEST_CASE("the timeout of a job's own shutdown still interrupts") {
  const StoreUnderTest store;
  Scheduler scheduler(store.location());
  scheduler.schedule("job", "every 1h", [&](JobContext& job) {
    scheduler.shutdown(1ms);
    eventually([&] { return job.stop_token().stop_requested(); });
  });
  scheduler.run();
  CHECK(store.sql("SELECT status FROM runs") == "interrupted");
}

TEST_CASE("a job's stop callback may shut its scheduler down") {
  const StoreUnderTest store;
  Scheduler scheduler(store.location());
  scheduler.register_function("job", [&](JobContext& job) {
    const std::stop_callback on_stop(job.stop_token(), [&] { scheduler.shutdown(); });
    eventually([&] { return job.stop_token().stop_requested(); });
  });
  scheduler.add(Task{.name = "job", .class_name = "job", .timeout = 50ms});
  scheduler.fire("job");
  scheduler.run();
  CHECK(store.sql("SELECT status FROM runs") == "timed_out");
}

TEST_CASE("a job that destroys its scheduler waits for the other jobs, and no listener hears of it") {
  const StoreUnderTest store;
  auto scheduler = std::make_unique<Scheduler>(store.location());
  std::latch under_way(2);
  std::atomic<bool> is_dropping = false;
  std::atomic<bool> has_other_ended = false;
  std::atomic<bool> has_heard = false;
  std::promise<bool> had_other_ended;
  scheduler->listen({.finished = [&](const Run& run) { has_heard = has_heard || run.task == "drop"; }});
  scheduler->schedule("other", "every 1h", [&](JobContext&) {
    under_way.count_down();
    eventually([&] { return is_dropping.load(); });
    has_other_ended = true;
  });
  scheduler->schedule("drop", "every 1h", [&](JobContext&) {
    under_way.arrive_and_wait();
    is_dropping = true;
    scheduler.reset();
    had_other_ended.set_value(has_other_ended);
  });
  scheduler->run();
  CHECK(had_other_ended.get_future().get());
  CHECK(has_left(store));
  CHECK(store.sql("SELECT status FROM runs") == "succeeded\nsucceeded");
  CHECK_FALSE(has_heard);
}

TEST_CASE("a listener may destroy its scheduler") {
  const StoreUnderTest store;
  const auto clock = std::make_shared<ManualClock>("2027-03-01T12:00:00Z");
  auto scheduler = std::make_unique<Scheduler>(store.location(), Options{.clock = clock});
  scheduler->schedule("job", "every 1h", [](JobContext&) {});
  scheduler->listen({.finished = [&](const Run&) { scheduler.reset(); }});
  SUBCASE("on its own thread") { scheduler->run(); }
  SUBCASE("on the caller's") { scheduler->run_for(3h); }
  CHECK(has_left(store));
  CHECK(store.sql("SELECT status FROM runs") == "succeeded");
}

}  // namespace detent::test
