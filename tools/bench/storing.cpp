// Adding triggers, and starting up with many.

#include <fmt/format.h>

#include <latch>

#include "bench.hpp"

namespace detent::bench {
namespace {

using namespace std::chrono_literals;

const Task delayed{.name = "probe", .class_name = "probe", .concurrency = Task::unlimited};

/// One-shots with their own times and parameters, from a day ahead.
std::vector<Trigger> delayed_jobs(std::int64_t count) {
  const Instant tomorrow = Clock().now() + 24h;
  return make_triggers(count, [&](std::int64_t index, Trigger& trigger) {
    trigger.schedule = "at " + format_instant(tomorrow + Duration(index * 7919 % 86'400'000), Zone::utc());
    trigger.params = {{"order", std::to_string(index)}};
  });
}

}  // namespace

void single_adds(const Job& job) {
  Scheduler scheduler(job.database);
  scheduler.register_function("probe", [](JobContext&) {});
  scheduler.add(delayed);
  scheduler.start();
  const auto triggers = delayed_jobs(job.size);
  const Stopwatch adding;
  for (const Trigger& trigger : triggers) scheduler.add(trigger);
  report("adds_per_s", static_cast<double>(job.size) / adding.seconds());
}

void batch_add(const Job& job) {
  Scheduler scheduler(job.database);
  const auto triggers = delayed_jobs(job.size);
  const Stopwatch adding;
  scheduler.add(triggers, {&delayed, 1});
  report("adds_per_s", static_cast<double>(job.size) / adding.seconds());
}

/// Starts on the store that `batch-add` left in --db.
void restart(const Job& job) {
  const Stopwatch starting;
  std::latch fired(1);
  Scheduler scheduler(job.database);
  scheduler.register_function("probe", [&](JobContext&) { fired.count_down(); });
  scheduler.add(Trigger{.name = fmt::format("now-{}", scheduler.now().time_since_epoch().count()),
                        .task = "probe",
                        .schedule = "in 0s"});
  scheduler.start();
  fired.wait();
  report("first_fire_s", starting.seconds());
  report("peak_mib", memory_mib("VmHWM"));
  if (scheduler.status().scheduled < job.size) throw Error("the store holds fewer triggers than that");
}

}  // namespace detent::bench
