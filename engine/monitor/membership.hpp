#pragma once

#include "engine/listeners.hpp"
#include "lease.hpp"
#include "shares.hpp"
#include "store/cluster/journal.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// The store has taken this node for dead, and recovered its claims.
struct Fenced {};

/// A node's place in the store. Not thread-safe, but for `set_capabilities`.
class Membership {
 public:
  Membership(store::JobStore& store, StoreClock& clock, const Listeners& listeners, std::string name,
             store::Capabilities capabilities);

  /// Also after being fenced off, as a new node. `on_renewal` is its Lease's.
  void join(std::function<void(Clock::Steady)> on_renewal);
  void leave();
  /// Zero while it is not a member.
  store::Id id() const { return id_; }
  void forget_id();
  const std::string& name() const { return name_; }
  store::Journal& journal() { return journal_; }
  bool may_claim() const { return id_ != 0 && !is_draining_ && (!lease_ || lease_->is_valid()); }

  void set_capabilities(store::Capabilities capabilities);
  /// They are published with the capabilities.
  void set_problems(Params problems);
  /// If the capabilities have changed, stores the new ones and returns them.
  std::optional<store::Capabilities> publish_capabilities();

  struct View {
    std::int64_t exchanges = 0;  ///< How many of this node's the store has.
    Shares shares;
    std::vector<store::NodeRow> others;
  };
  /// Throws Fenced.
  View look(store::Transaction& transaction);
  /// Those of the others that are dead.
  std::vector<store::NodeRow> find_dead(store::Transaction& transaction, const View& view) const;
  /// Recovers a dead node's claims.
  CommitEvents reap(const store::NodeRow& node);

 private:
  store::Leases leases() const;
  std::shared_ptr<const store::Capabilities> capabilities() const;

  store::JobStore& store_;
  StoreClock& clock_;
  const Listeners& listeners_;
  std::string name_;
  store::Journal journal_;
  store::Id id_ = 0;
  bool is_draining_ = false;
  std::optional<Lease> lease_;

  mutable std::mutex capabilities_mutex_;
  std::shared_ptr<const store::Capabilities> capabilities_;
  std::shared_ptr<const store::Capabilities> published_;
};

}  // namespace detent::engine
