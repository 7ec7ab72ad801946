#pragma once

#include <detent/scheduler.hpp>

namespace detent::server {

/// How this node is doing, from memory alone, so that it answers while the store does not. Thread-safe.
class Health {
 public:
  /// Counts the scheduler's runs from now on.
  Health(Scheduler& scheduler, Duration max_overdue);

  Status status() const { return scheduler_.status(); }
  /// What is wrong, in words that anyone may read. Empty when all is well.
  std::vector<std::string> problems() const;
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  struct Counts;

  Scheduler& scheduler_;
  Duration max_overdue_;
  std::shared_ptr<Counts> counts_;  ///< Shared with the listener, which lives as long as the scheduler.
};

}  // namespace detent::server
