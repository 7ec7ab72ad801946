#include <doctest/doctest.h>
#include <fmt/format.h>
#include <detent/scheduler.hpp>

#include <random>
#include <set>
#include <thread>

#include "support/process.hpp"
#include "support/store_under_test.hpp"

namespace detent::test {
namespace {

using namespace std::chrono_literals;

/// Two nodes on the real clock, whose jobs, listeners and bystanders all call the API at random. Its chief
/// use is under the sanitizers.
class Crowd {
 public:
  Crowd() {
    for (const char* name : {"a", "b"}) {
      Scheduler& node = *nodes_.emplace_back(new Scheduler(store.location(), {.threads = 3, .node = name}));
      node.register_function("meddle", [this, &node](JobContext& context) { job(node, context); });
      node.listen({.started = [this](const Run& run) { note_start(run); },
                   .finished =
                       [this, &node](const Run& run) {
                         if (run.id % 8 == 0) meddle(node);
                       }});
    }
    const std::vector<Task> tasks{
        {.name = "alone", .class_name = "meddle", .retries = 1, .backoff = {5ms, 5ms}},
        {.name = "many", .class_name = "meddle", .concurrency = Task::unlimited, .timeout = 3ms},
        {.name = "latest", .class_name = "meddle", .overlap = Overlap::replace, .recover = true},
        {.name = "shell",
         .command = "echo hello; sleep 0.0$((DETENT_RUN_ID % 5))",
         .overlap = Overlap::skip,
         .timeout = 30ms}};
    std::vector<Trigger> triggers;
    triggers.reserve(tasks.size());
    for (const Task& task : tasks) triggers.push_back({.task = task.name, .schedule = "every 20ms"});
    node(0).add(triggers, tasks);
  }

  Scheduler& node(std::size_t index) { return *nodes_.at(index % 2); }

  void meddle(Scheduler& node) {
    const Target task = std::array{"alone", "many", "latest", "shell"}.at(below(4));
    try {
      switch (below(10)) {
        case 0:
          node.pause(task);
          return void(node.resume(task));
        case 1:
          return void(node.fire(task));
        case 2:
          return void(node.reschedule(task, fmt::format("every {}ms", 15 + below(15))));
        case 3:
          for (const Run& run : node.running()) node.cancel(run.id);
          return;
        case 4:
          for (const Run& run : node.runs({.statuses = {RunStatus::failed}, .limit = 1})) node.redo(run.id);
          return;
        case 5:
          return node.register_function("spare", [](JobContext&) {});
        case 6:
          return void(node.why(task));
        default:
          node.status();
      }
    } catch (const Conflict&) {
      // Somebody else got there first.
    }
  }

  std::size_t starts() {
    const std::scoped_lock lock(mutex_);
    return started.size();
  }

  StoreUnderTest store;
  std::multiset<std::pair<RunId, int>> started;
  std::atomic<int> early = 0;
  std::atomic<int> overlaps = 0;

 private:
  std::size_t below(std::size_t limit) {
    const std::scoped_lock lock(mutex_);
    return random_() % limit;
  }

  void note_start(const Run& run) {
    if (std::chrono::system_clock::now() < run.scheduled_time) ++early;
    const std::scoped_lock lock(mutex_);
    started.emplace(run.id, run.attempt);
  }

  void job(Scheduler& node, JobContext& context) {
    const bool is_alone = context.task().name == "alone";
    if (is_alone && ++running_alone_ > 1) ++overlaps;
    const std::stop_callback on_stop(context.stop_token(), [&] { node.status(); });
    context.write("working");
    if (is_alone) context.set_state(std::to_string(context.run_id()));
    if (below(4) == 0) meddle(node);
    if (below(8) == 0) std::this_thread::sleep_for(25ms);
    if (below(8) == 0) context.fail("no luck");
    if (is_alone) --running_alone_;
  }

  std::mutex mutex_;
  std::mt19937 random_{1};
  std::atomic<int> running_alone_ = 0;
  std::vector<std::unique_ptr<Scheduler>> nodes_;
};

TEST_CASE("jobs, listeners and other threads may do anything while nodes start and stop") {
  const char* given = std::getenv("DETENT_ROUNDS");
  const std::size_t rounds = given != nullptr ? std::stoul(given) : 12;
  Crowd crowd;
  {
    std::vector<std::jthread> bystanders;
    for (const std::size_t index : {0, 1}) {
      crowd.node(index).start();
      bystanders.emplace_back([&crowd, index](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) crowd.meddle(crowd.node(index));
      });
    }
    for (std::size_t round = 0; round < rounds; ++round) {
      const std::size_t enough = crowd.starts() + 40;
      CHECK(eventually([&] { return crowd.starts() >= enough; }));
      crowd.node(round).shutdown(round % 3 == 0 ? std::optional(0ms) : std::nullopt);
      crowd.node(round).start();
    }
  }
  for (const std::size_t index : {0, 1}) crowd.node(index).shutdown();

  CHECK(crowd.early == 0);
  CHECK(crowd.overlaps == 0);
  std::multiset<std::pair<RunId, int>> recorded;
  for (const Run& run : crowd.node(0).runs({.limit = 1'000'000})) {
    if (run.started_time) recorded.emplace(run.id, run.attempt);
  }
  CHECK((recorded == crowd.started));
  CHECK(crowd.store.sql("SELECT count(*) FROM detent_live") == "0");
  CHECK(crowd.store.sql("SELECT id FROM runs GROUP BY id, attempt HAVING count(*) > 1") == "");
  CHECK(
      crowd.store.sql("SELECT scheduled_time FROM runs WHERE attempt = 1 AND rule = 'grace' AND started_time "
                      "IS NOT NULL GROUP BY trigger_name, scheduled_time HAVING count(*) > 1") == "");
}

}  // namespace
}  // namespace detent::test
