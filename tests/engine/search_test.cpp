#include <detent/text.hpp>

#include <algorithm>
#include <random>

#include "rig.hpp"

namespace detent::test {
namespace {

/// Triggers in every state, for each of the reasons that there are.
void fill_at_random(Rig& rig, int task_count, std::mt19937& random) {
  std::vector<Task> tasks;
  std::vector<Trigger> triggers;
  for (int index = 0; index < task_count; ++index) {
    tasks.push_back({.name = "Job" + std::to_string(index), .class_name = "record"});
    for (const char* schedule : {"@daily", "at 2020-01-01"}) {
      triggers.push_back(
          {.name = "t_" + std::to_string(random()), .task = tasks.back().name, .schedule = schedule});
    }
  }
  std::ranges::shuffle(triggers, random);
  rig->add(triggers, tasks);
  rig.store.sql(
      "UPDATE triggers SET state = 'paused' WHERE name LIKE '%1' AND state = 'active';"
      "UPDATE triggers SET state = 'removed' WHERE name LIKE '%2';"
      "UPDATE triggers SET schedule = 'nonsense' WHERE name LIKE '%3';"
      "DELETE FROM triggers WHERE name LIKE '%4';"
      "UPDATE tasks SET timeout = 'nonsense' WHERE name LIKE '%5'");
  for (std::size_t index = 0; index < tasks.size(); index += 2) rig->pause(Target::task(tasks[index].name));
}

std::vector<std::int64_t> in_pages(Rig& rig, TriggerQuery query) {
  std::vector<std::int64_t> cursors;
  query.limit = 40;
  for (auto page = rig->triggers(query); !page.empty(); page = rig->triggers(query)) {
    for (const TriggerInfo& info : page) cursors.push_back(query.after = info.cursor);
  }
  return cursors;
}

bool answers(const TriggerInfo& info, const TriggerQuery& query) {
  return (query.states.empty() || std::ranges::contains(query.states, info.state)) &&
         (lower(info.trigger.name) == Has(lower(query.search)) ||
          lower(info.trigger.task) == Has(lower(query.search)));
}

}  // namespace

TEST_CASE("a search by state or name finds what a look at every trigger finds") {
  using enum TriggerState;
  Rig rig;
  std::mt19937 random(1);
  SUBCASE("with few tasks") { fill_at_random(rig, 30, random); }
  SUBCASE("with ids over several stretches") { fill_at_random(rig, 150, random); }
  SUBCASE("with too many to look at each") { fill_at_random(rig, 220, random); }
  const std::vector<TriggerInfo> all = rig->triggers();

  const std::vector<std::vector<TriggerState>> filters{
      {}, {active}, {paused}, {complete}, {removed}, {invalid}, {paused, removed}, {invalid, complete}};
  for (const auto& states : filters) {
    for (const char* search : {"", "JOB", "job1", "T_1", "7", "b_"}) {
      const TriggerQuery query{.states = states, .search = search};
      std::vector<std::int64_t> expected;
      for (const TriggerInfo& info : all) {
        if (answers(info, query)) expected.push_back(info.cursor);
      }
      CAPTURE(query.search);
      CHECK(in_pages(rig, query) == expected);
      if (query.search.empty()) CHECK_FALSE(expected.empty());
    }
  }
}

TEST_CASE("tasks come in pages") {
  Rig rig;
  for (const char* name : {"c", "a", "b"}) rig.add(name, "@daily");
  const auto page = rig->tasks({}, 1, 1);
  REQUIRE(page.size() == 1);
  CHECK(page[0].task.name == "a");
  CHECK(rig->tasks({}, 1).size() == 2);
  CHECK(rig->tasks({}, 3).empty());
  CHECK(rig->tasks("a", 1).empty());
}

}  // namespace detent::test
