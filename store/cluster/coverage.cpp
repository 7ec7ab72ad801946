#include "coverage.hpp"

#include "nodes.hpp"

namespace detent::store {

Coverage::Coverage(Transaction& transaction) : placement_(Placement::read(transaction)) {
  std::vector<Id> ids;
  for (const NodeRow& node : living_nodes(transaction)) ids.push_back(node.id);
  transaction.db().for_ids("SELECT capabilities FROM detent_nodes WHERE id", ids,
                           [&](Values row) { nodes_.push_back(Capabilities::decode(row[0].text())); });
}

std::string Coverage::problem(const TaskRow& task) const {
  if (!task.problem.empty()) return task.problem;
  std::string unmet_need;
  for (const Capabilities& node : nodes_) {
    unmet_need = node.unmet_need(task, placement_);
    if (unmet_need.empty()) return "";
  }
  return unmet_need.empty() ? "" : "no live node " + unmet_need;
}

}  // namespace detent::store
