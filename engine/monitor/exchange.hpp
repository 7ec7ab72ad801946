#pragma once

#include "engine/execution/job_executor.hpp"
#include "feed_dispatcher.hpp"
#include "lead.hpp"
#include "planner.hpp"

namespace detent::engine {

/// A node's one hot transaction: outcomes go in, and claims come out. Under load, exchanges grow rather than
/// multiply, which is what makes a full sync affordable. Not thread-safe, but for `revoke`.
class Exchange {
 public:
  struct Setup {
    store::JobStore& store;
    const Clock& clock;
    Membership& membership;
    FeedDispatcher& feed;
    Planner& planner;
    Capacity& capacity;
    JobExecutor& executor;
    MisfireLimits limits;
    bool plans_ahead;
    bool is_stepped;
  };
  explicit Exchange(const Setup& setup) : setup_(setup), lead_(setup.plans_ahead) {}

  /// After the node has joined the store.
  void start_counting();
  /// As it joins again after being fenced off: gives back what has not started, disowns what the store no
  /// longer has as this node's, and ends what only the store has. Returns the jobs under way that an operator
  /// has cancelled.
  std::vector<store::Id> settle_claims(store::Transaction& transaction, store::Id node);

  /// Takes in what has happened in the executor.
  void collect();
  /// A sentence for each outcome that has been dropped since the last call.
  std::vector<std::string> take_unrecorded() { return std::exchange(unrecorded_, {}); }
  bool has_pending() const { return !pending_.empty(); }
  /// What is pending waits until then for a commit that it can share.
  Clock::Steady linger_until() const { return last_ + lead_.half(); }
  const Lead& lead() const { return lead_; }
  /// Whether an idle node should write anyway, so that the time at which it was last seen stays recent.
  bool is_heartbeat_due() const;

  struct Result {
    CommitEvents events;
    bool has_announced = false;
  };
  /// `may_claim` is asked once the write lock is held. With `must_write`, it writes even if it has no news.
  Result run(const std::function<bool()>& may_claim, bool must_write);

  /// Whether a commit has failed, which does not prove that it did not happen. Nothing else may follow it
  /// until `resolve_doubt` has returned.
  bool is_in_doubt() const { return in_doubt_.has_value(); }
  /// Nothing, if it did not happen.
  std::optional<Result> resolve_doubt();

  /// Returns the claims that it took back.
  std::vector<store::Id> revoke(const store::Revocations& revocations);

 private:
  /// What has happened here that the store does not have yet.
  struct Pending {
    Executions finished;
    std::vector<store::RunRow> started;
    std::vector<store::RunRow> given_back;
    bool has_new_starts = false;

    bool empty() const {
      return finished.empty() && started.empty() && given_back.empty() && !has_new_starts;
    }
  };
  /// What an exchange did, if its commit went through.
  struct Outcome {
    store::Claimed claimed;
    store::Effects effects;
    bool is_numbered = false;  ///< It wrote, so the store's count of exchanges tells whether it happened.
  };

  void transact(store::Transaction& transaction, const std::function<bool()>& may_claim, bool must_write,
                Outcome& outcome);
  /// For jobs whose claims the store has ended without them.
  void drop_outcomes(const Executions& disowned);
  Result conclude(Outcome outcome);

  const Setup setup_;
  Lead lead_;
  /// Held from the start of an exchange until its claims are in the executor, where `revoke` can find them.
  std::mutex mutex_;
  Pending pending_;
  std::vector<std::string> unrecorded_;
  std::optional<Outcome> in_doubt_;
  std::int64_t count_ = 0;
  Clock::Steady last_ = Clock::Steady::min();
  Clock::Steady last_numbered_;
};

}  // namespace detent::engine
