#pragma once

#include "timing.hpp"

namespace detent::store {

/// The `after` triggers that some ending attempts may start.
class Followers {
 public:
  Followers(Transaction& transaction, std::span<Attempt* const> attempts);

  /// Queues a run for each trigger that follows this outcome. It must be its run's last.
  void start_after(const Attempt& ended);

 private:
  struct Follower {
    TriggerRow* row;
    Timing timing;
  };

  void start(const Follower& follower, const Attempt& ended, std::string_view rule);

  Transaction& transaction_;
  std::multimap<Id, Follower> by_task_;
};

}  // namespace detent::store
