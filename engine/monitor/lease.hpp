#pragma once

#include <thread>

#include "base/boot_clock.hpp"
#include "engine/store_clock.hpp"
#include "store/cluster/nodes.hpp"

namespace detent::engine {

/// Keeps a node's lease on a database server, on a thread and a connection of its own, so that no amount of
/// work can starve it. The server's clock cannot be injected, so this goes by the system's clocks.
class Lease {
 public:
  /// Well short of the lease, so that a node has stopped starting jobs before anyone takes it for dead.
  static constexpr auto trusted_for = std::chrono::seconds(6);

  /// `on_renewal` gets the moment at which each renewal was asked for, beginning with `joined`.
  using OnRenewal = std::function<void(BootClock::time_point)>;
  Lease(store::Database& database, store::Id node, StoreClock& clock, BootClock::time_point joined,
        OnRenewal on_renewal);

  bool is_valid() const { return BootClock::now() < valid_until_.load(); }
  /// After an outage the others have had no chance to renew theirs, so they get a whole lease to do so.
  bool may_judge_others() const;

 private:
  void keep(const std::stop_token& stop);

  store::Database& database_;
  store::Id node_;
  StoreClock& clock_;
  OnRenewal on_renewal_;
  std::atomic<BootClock::time_point> valid_until_;
  std::atomic<Clock::Steady> unbroken_since_ = Clock::Steady::max();
  std::jthread thread_;
};

}  // namespace detent::engine
