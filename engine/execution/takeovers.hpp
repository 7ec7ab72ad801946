#pragma once

#include <mutex>
#include <unordered_set>

#include "base/boot_clock.hpp"
#include "store/tables/run_row.hpp"

namespace detent::engine {

/// When other nodes may be given the slots of this node's runs, unless it reaches the store again.
/// Thread-safe.
class Takeovers {
 public:
  /// Whether another node could take the task.
  void set_shared(store::Id task, bool is_shared);
  /// Whether a limit counts the run, and another node could use its slot.
  bool is_contested(const store::RunRow& run) const;

  /// The node's lease was renewed no earlier than this.
  void note_contact(BootClock::time_point time);
  /// Nothing in a store without leases.
  std::optional<BootClock::time_point> last_contact() const;
  /// Nothing unless the run is contested, and there are leases.
  std::optional<BootClock::time_point> deadline_of(const store::RunRow& run) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_set<store::Id> shared_tasks_;
  std::optional<BootClock::time_point> last_contact_;
};

}  // namespace detent::engine
