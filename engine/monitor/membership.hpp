#pragma once

#include "engine/listeners.hpp"
#include "lease.hpp"
#include "store/cluster/journal.hpp"
#include "store/cluster/recovery.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// The store no longer counts this node as it is, and may have ended some of its claims.
struct Fenced {
  /// It has lost commits, to a failover or a restore. Otherwise it took the node for dead.
  bool has_gone_back = false;
};

/// A node's place in the store. Not thread-safe, but for `set_capabilities`.
class Membership {
 public:
  Membership(store::JobStore& store, StoreClock& clock, const Listeners& listeners, std::string name,
             store::Capabilities capabilities);

  /// Also after being fenced off. `settle` is called in the same transaction, with the node's id.
  CommitEvents join(Lease::OnRenewal on_renewal,
                    const std::function<void(store::Transaction&, store::Id)>& settle = {});
  void leave();
  store::Id id() const { return id_; }
  bool is_member() const { return is_member_; }
  /// It has been fenced off.
  void lose_place();
  const std::string& name() const { return name_; }
  store::Journal& journal() { return journal_; }
  bool may_claim() const { return is_member_ && !is_draining_ && (!lease_ || lease_->is_valid()); }

  void set_capabilities(store::Capabilities capabilities);
  /// They are published with the capabilities.
  void set_problems(Params problems);
  /// Stores the capabilities if they have changed. Returns them if `set_capabilities` changed them.
  std::optional<store::Capabilities> publish_capabilities(const std::set<store::Id>& lacks_secrets_of);

  struct View {
    std::int64_t exchanges = 0;          ///< How many of this node's the store has.
    std::vector<store::NodeRow> others;  ///< Its `claimants`.
  };
  /// Throws Fenced.
  View look(store::Transaction& transaction);
  /// The nodes that have died or lost touch, or whose runs have kept their slots for long enough.
  std::vector<store::Loss> find_losses(store::Transaction& transaction, const View& view);
  CommitEvents reap(const store::Loss& loss);

 private:
  bool may_put_journal_back(const store::NodeRow& node);
  Duration silence_of(store::Transaction& transaction, const store::NodeRow& node);
  std::shared_ptr<const store::Capabilities> capabilities() const;

  store::JobStore& store_;
  StoreClock& clock_;
  const Listeners& listeners_;
  std::string name_;
  store::Journal journal_;
  store::Id id_ = 0;
  bool is_member_ = false;
  bool is_draining_ = false;
  std::optional<Lease> lease_;
  /// Leases are timed here, so that no step of the server's clock ends or lengthens one.
  struct Renewal {
    Instant stored;
    Clock::Steady made;
  };
  std::unordered_map<store::Id, Renewal> renewals_;
  std::unordered_map<store::Id, Clock::Steady> without_journal_since_;

  mutable std::mutex capabilities_mutex_;
  std::shared_ptr<const store::Capabilities> capabilities_;
  std::shared_ptr<const store::Capabilities> published_;
  std::set<store::Id> published_lacks_;
};

}  // namespace detent::engine
