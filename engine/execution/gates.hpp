#pragma once

#include "store/firing/admission.hpp"

namespace detent::engine {

/// Keeps a node's runs within the slots that the store has granted it. Not thread-safe.
class Gates {
 public:
  /// Takes a slot of each of the task's resources, or of none. If none, the task waits at a gate that is
  /// full.
  bool try_enter(const store::TaskRow& task);

  // These return the tasks that were waiting, which should now try again.
  [[nodiscard]] std::vector<store::Id> leave(const store::TaskRow& task);
  [[nodiscard]] std::vector<store::Id> set_grant(const store::Resource& grant);

 private:
  struct Gate {
    std::int64_t granted = 0;
    std::int64_t taken = 0;
    std::vector<store::Id> waiting;
  };
  store::ByResource<Gate> gates_;
};

}  // namespace detent::engine
