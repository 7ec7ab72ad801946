#include "gates.hpp"

#include <algorithm>

namespace detent::engine {

bool Gates::try_enter(const store::TaskRow& task) {
  const auto resources = store::resources_of(task);
  for (const store::Resource& resource : resources) {
    Gate& gate = gates_[resource.name];
    if (gate.taken < gate.granted) continue;
    if (std::ranges::count(gate.waiting, task.id) == 0) gate.waiting.push_back(task.id);
    return false;
  }
  for (const store::Resource& resource : resources) ++gates_[resource.name].taken;
  return true;
}

std::vector<store::Id> Gates::leave(const store::TaskRow& task) {
  std::vector<store::Id> waiting;
  for (const store::Resource& resource : store::resources_of(task)) {
    Gate& gate = gates_[resource.name];
    --gate.taken;
    waiting.append_range(gate.waiting);
    gate.waiting.clear();
  }
  return waiting;
}

std::vector<store::Id> Gates::set_grant(const store::Resource& grant) {
  Gate& gate = gates_[grant.name];
  gate.granted = grant.slots;
  return std::exchange(gate.waiting, {});
}

}  // namespace detent::engine
