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

}  // namespace detent::store
