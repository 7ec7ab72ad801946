#include "engine/monitor/planner.hpp"

#include <doctest/doctest.h>

#include "store/cluster/journal.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;

constexpr Instant noon{std::chrono::hours(12)};

/// A node with two threads, and no store.
struct Desk {
  Desk() { updater.set_capabilities({.classes = {"c"}}); }

  store::TaskPtr add_task(store::Id id, Task task) {
    if (task.command.empty() && task.class_name.empty()) task.class_name = "c";
    auto row = std::make_shared<store::TaskRow>(store::TaskRow{.id = id, .task = std::move(task)});
    updater.set_task(row);
    return row;
  }
  void due(store::Id trigger, store::Id task, Duration after_noon = {}, int priority = 5) {
    updater.set_entry({store::Entry::Kind::trigger, trigger, task, priority, noon + after_noon});
  }
  /// The triggers that it would ask for, with `?` after each that it has no room to start.
  std::string picks(Duration after_noon = {}, Duration lead = {}) {
    std::string text;
    for (const store::Pick& pick : planner.pick({noon + after_noon, lead}))
      text += std::to_string(pick.entry.id) + (pick.can_start ? " " : "? ");
    planner.put_back();
    return text;
  }

  Takeovers takeovers;
  Agenda agenda;
  AgendaUpdater updater{agenda, takeovers, true};
  Capacity capacity{{.threads = 2, .most_direct = 100, .plans_ahead = true}};
  Planner planner{agenda, updater, capacity};
};

TEST_CASE_FIXTURE(Desk, "picks go by time, then priority, then age, as far as the lead reaches") {
  add_task(1, {.command = "true", .concurrency = Task::unlimited});
  due(1, 1, 15ms);
  due(2, 1);
  due(3, 1, {}, 9);
  due(4, 1);
  due(5, 1, 1s);
  CHECK(picks() == "3 2 4 ");
  CHECK(picks({}, 20ms) == "3 2 4 1 ");
  due(3, 1, 1h);
  CHECK(picks() == "2 4 ");
}

TEST_CASE_FIXTURE(Desk, "a full pool or a full task holds up nothing else") {
  const auto single = add_task(1, {});
  add_task(2, {.concurrency = Task::unlimited});
  add_task(3, {.command = "true"});
  add_task(4, {.class_name = "unknown here"});
  for (const auto& [trigger, task] : {std::pair(1, 4), {2, 1}, {3, 1}, {4, 2}, {5, 2}, {6, 3}})
    due(trigger, task);
  CHECK(picks() == "2 4 6 ");
  capacity.hold(*single, 1);
  CHECK(picks() == "4 6 ");
  capacity.hold(*single, -1);
  CHECK(picks() == "2 4 6 ");
}

TEST_CASE_FIXTURE(Desk, "a time that may not wait is asked for at its time, with or without room") {
  const auto task = add_task(1, {.overlap = Overlap::skip});
  due(1, 1, 5ms);
  CHECK(picks({}, 20ms) == "");
  CHECK(picks(5ms) == "1 ");
  capacity.hold(*task, 1);
  CHECK(picks(5ms) == "1? ");
}

TEST_CASE_FIXTURE(Desk, "quick jobs earn claims beyond the slots, until the pace has faded") {
  const auto task = add_task(1, {});
  for (store::Id trigger = 1; trigger <= 9; ++trigger) due(trigger, 1);
  CHECK(picks() == "1 ");
  capacity.hold(*task, 1);
  capacity.ended({{.task_id = 1, .started = noon, .finished = noon, .status = RunStatus::succeeded}, task});
  CHECK(picks() == "1 2 3 ");
  capacity.update(Clock::Steady(1s), 0);
  CHECK(picks() == "1 ");
}

TEST_CASE("a node never holds more claims than its journal has slots") {
  Capacity capacity({.threads = 10'000, .most_direct = 10'000, .plans_ahead = true});
  const store::TaskRow pooled{.id = 1, .task = {.class_name = "c", .concurrency = Task::unlimited}};
  const store::TaskRow command{.id = 2, .task = {.command = "true", .concurrency = Task::unlimited}};
  // The pace of 100,000 quick jobs a second.
  for (int job = 0; job < 5000; ++job) capacity.note_fruitless(pooled.id);
  for (const store::TaskRow* task : {&command, &pooled}) {
    while (const std::int64_t room = capacity.room(*task, 200ms)) {
      capacity.hold(*task, room);
      capacity.update({}, 0);
    }
  }
  CHECK(capacity.claims() == store::Journal::capacity);
}

TEST_CASE("each time is the share of one node, and the others come to it later") {
  for (int second = 0; second < 20; ++second) {
    std::array<int, 2> picking{};
    for (std::size_t rank = 0; rank < 3; ++rank) {
      Desk desk;
      // The last cannot run the task, and so gets no share.
      desk.updater.set_peers({{rank > 0, {.classes = {"c"}}}, {rank > 1, {.classes = {"c"}}}, {true, {}}});
      desk.add_task(1, {});
      desk.due(1, 1, second * 1s);
      picking[0] += desk.picks(second * 1s).empty() ? 0 : 1;
      picking[1] += desk.picks(second * 1s + 50ms).empty() ? 0 : 1;
    }
    CHECK(picking == std::array{1, 3});
  }
}

}  // namespace
}  // namespace detent::engine
