#include <fmt/format.h>
#include <detent/definitions.hpp>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <set>

namespace detent {
namespace {

using TaskKey = std::pair<std::string, std::string>;

struct Follower {
  TaskKey task;
  std::size_t trigger;
};

/// An `after *` trigger makes no edge: what it starts can never start it again.
std::map<TaskKey, std::vector<Follower>> follower_graph(const std::vector<Trigger>& triggers) {
  std::map<TaskKey, std::vector<Follower>> graph;
  for (std::size_t index = 0; index < triggers.size(); ++index) {
    const Trigger& trigger = triggers[index];
    if (lower(trim(trigger.schedule).substr(0, 5)) != "after") continue;
    try {
      const Schedule schedule = Schedule::parse(trigger.schedule);
      if (schedule.kind() != Schedule::Kind::after || schedule.after().task == "*") continue;
      const After& after = schedule.after();
      graph[{after.service.empty() ? trigger.service : after.service, after.task}].push_back(
          {{trigger.service, trigger.task}, index});
    } catch (const InvalidInput&) {
      // `validate` reports it.
    }
  }
  return graph;
}

}  // namespace

std::optional<Cycle> find_cycle(const std::vector<Trigger>& triggers) {
  auto graph = follower_graph(triggers);
  // Depth first, using up the edges as it goes, so that each is followed once.
  for (const auto& [root, unused] : graph) {
    std::vector<TaskKey> path{root};
    std::set<TaskKey> on_path{root};
    while (!path.empty()) {
      const auto edges = graph.find(path.back());
      if (edges == graph.end() || edges->second.empty()) {
        on_path.erase(path.back());
        path.pop_back();
        continue;
      }
      const Follower next = edges->second.back();
      edges->second.pop_back();
      if (!on_path.insert(next.task).second) {
        std::string words;
        for (auto step = std::ranges::find(path, next.task); step != path.end(); ++step) {
          words += step->second + " -> ";
        }
        return Cycle{next.trigger, words + next.task.second};
      }
      path.push_back(next.task);
    }
  }
  return std::nullopt;
}

}  // namespace detent
