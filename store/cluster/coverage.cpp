#include "coverage.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/machine.hpp"
#include "nodes.hpp"

namespace detent::store {
namespace {

using LiveNode = std::pair<NodeInfo, Capabilities>;

std::vector<LiveNode> live_nodes(Transaction& transaction) {
  const std::vector<NodeRow> living = living_nodes(transaction);
  const std::vector<Id> ids(std::from_range, living | std::views::transform(&NodeRow::id));
  auto capabilities = capabilities_of(transaction, ids);
  std::vector<LiveNode> nodes;
  nodes.reserve(living.size());
  for (const NodeRow& node : living) nodes.emplace_back(node.info, std::move(capabilities[node.id]));
  return nodes;
}

}  // namespace

Coverage::Coverage(Transaction& transaction) : placement_(Placement::read(transaction)) {
  for (auto& [node, capabilities] : live_nodes(transaction)) nodes_.push_back(std::move(capabilities));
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

std::string loader_name(std::string_view node) { return fmt::format("node {} (pid {})", node, getpid()); }

std::set<Version> served_by_others(Transaction& transaction, std::string_view node) {
  std::set<Version> lineages;
  for (const auto& [other, capabilities] : live_nodes(transaction)) {
    if (other.name == node && other.pid == getpid() && other.host == host_name()) continue;
    for (const auto& [service, file] : capabilities.files) lineages.insert(file.lineage);
  }
  lineages.erase(0);
  return lineages;
}

std::map<std::string, std::vector<std::string>> file_problems(Transaction& transaction) {
  const std::vector<ServiceRow> services = ServiceRow::with_files(transaction);
  std::map<std::string, std::vector<std::string>> problems;
  for (const auto& [node, capabilities] : live_nodes(transaction)) {
    for (const auto& [service, file] : capabilities.files) {
      std::string problem = file_problem(node.name, service, file, services, transaction.now());
      if (!problem.empty()) problems[service].push_back(std::move(problem));
    }
    for (const auto& [problem, service] : capabilities.problems)
      problems[service].push_back(fmt::format("on node {}, {}", node.name, problem));
  }
  return problems;
}

}  // namespace detent::store
