#pragma once

#include <thread>

#include "engine/store_clock.hpp"
#include "store/cluster/nodes.hpp"

namespace detent::engine {

/// Keeps a node's lease on a database server, on a thread and a connection of its own, so that no amount of
/// work can starve it. The server's clock cannot be injected, so this goes by the system's steady clock.
class Lease {
 public:
  /// Well short of the lease, so that a node has stopped starting jobs before anyone takes it for dead.
  static constexpr auto trusted_for = std::chrono::seconds(6);

  /// `on_renewal` gets the moment until which the node may start jobs.
  Lease(store::Database& database, store::Id node, StoreClock& clock, Clock::Steady valid_until,
        std::function<void(Clock::Steady)> on_renewal);

  bool is_valid() const { return std::chrono::steady_clock::now() < valid_until_.load(); }
  /// After an outage the others have had no chance to renew theirs, so they get a whole lease to do so.
  bool may_judge_others() const;

 private:
  void keep(const std::stop_token& stop);

  store::Database& database_;
  store::Id node_;
  StoreClock& clock_;
  std::function<void(Clock::Steady)> on_renewal_;
  std::atomic<Clock::Steady> valid_until_;
  std::atomic<Clock::Steady> unbroken_since_ = Clock::Steady::max();
  std::jthread thread_;
};

}  // namespace detent::engine
