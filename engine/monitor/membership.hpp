#pragma once

#include <thread>

#include "engine/audience.hpp"
#include "engine/store_clock.hpp"
#include "store/job_store.hpp"
#include "store/journal.hpp"
#include "store/nodes.hpp"

namespace detent::engine {

/// The store has taken this node for dead, and settled its claims.
struct Fenced {};

/// Keeps a node's lease on a database server, on a thread and a connection of its own, so that no amount of
/// work can starve it.
class Lease {
 public:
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

/// A node's place in the store. Not thread-safe.
class Membership {
 public:
  Membership(store::JobStore& store, StoreClock& clock, const Audience& audience, std::string name)
      : store_(store),
        clock_(clock),
        audience_(audience),
        name_(std::move(name)),
        journal_(store.database()) {}

  /// Also after being fenced off, as a new node.
  void join(const store::Abilities& abilities, std::function<void(Clock::Steady)> on_renewal);
  void leave();
  /// Zero while it is not a member.
  store::Id id() const { return id_; }
  void forget_id();
  store::Journal& journal() { return journal_; }

  struct View {
    std::int64_t batch = 0;
    std::size_t rank = 0;  ///< Among the `workers`: the nodes that are not draining.
    std::size_t workers = 1;
    std::vector<store::NodeRow> others;
  };
  /// Throws Fenced.
  View look(store::Transaction& transaction);
  /// Those of the others that are dead.
  std::vector<store::NodeRow> find_dead(store::Transaction& transaction, const View& view) const;
  /// Returns the attempts that this ended.
  std::deque<store::Attempt> reap(const store::NodeRow& node);

  bool may_claim() const { return id_ != 0 && !is_draining_ && (!lease_ || lease_->is_valid()); }

 private:
  bool judges_leases() const { return lease_ && lease_->may_judge_others(); }

  store::JobStore& store_;
  StoreClock& clock_;
  const Audience& audience_;
  std::string name_;
  store::Journal journal_;
  store::Id id_ = 0;
  bool is_draining_ = false;
  std::optional<Lease> lease_;
};

}  // namespace detent::engine
