#pragma once

#include <detent/definitions.hpp>

#include <map>
#include <mutex>

#include "base/boot_clock.hpp"

namespace detent::engine {

/// When other nodes may be given the slots of this node's runs, unless it reaches the store again.
/// Thread-safe.
class Takeovers {
 public:
  /// Nothing, if no limit counts the task's runs, or no other node could take them.
  void set(const Task& task, std::optional<Duration> takeover);
  bool is_contested(const Task& task) const;

  /// The node's lease was renewed no earlier than this.
  void note_contact(BootClock::time_point time);
  /// Nothing in a store without leases.
  std::optional<BootClock::time_point> last_contact() const;
  std::optional<BootClock::time_point> deadline_of(const Task& task) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Duration> by_task_;
  std::optional<BootClock::time_point> last_contact_;
};

}  // namespace detent::engine
