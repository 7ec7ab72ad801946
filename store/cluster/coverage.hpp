#pragma once

#include "capabilities.hpp"

namespace detent::store {

/// Says why no live node can run a task. With no node alive, that is not any one task's problem.
class Coverage {
 public:
  explicit Coverage(Transaction& transaction);
  std::string problem(const TaskRow& task) const;

 private:
  Placement placement_;
  std::vector<Capabilities> nodes_;
};

/// How this process's node of that name is known in what it loads.
std::string loader_name(std::string_view node);
/// The lineages that live nodes serve, leaving out this process's node of that name.
std::set<Version> served_by_others(Transaction& transaction, std::string_view node);
/// How live nodes' files differ from what is in force, and the problems that they report, by service.
std::map<std::string, std::vector<std::string>> file_problems(Transaction& transaction);

}  // namespace detent::store
