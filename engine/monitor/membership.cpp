#include "membership.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>

#include <algorithm>

#include "engine/threads.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto renewal_period = 2s;
/// Well short of the lease, so that a node has stopped starting jobs before anyone takes it for dead.
constexpr auto trusted_for = 6s;

}  // namespace

Lease::Lease(store::Database& database, store::Id node, StoreClock& clock, Clock::Steady valid_until,
             std::function<void(Clock::Steady)> on_renewal)
    : database_(database),
      node_(node),
      clock_(clock),
      on_renewal_(std::move(on_renewal)),
      valid_until_(valid_until) {
  thread_ = named_thread("detent-lease", [this](const std::stop_token& stop) { keep(stop); });
}

bool Lease::may_judge_others() const {
  return is_valid() && steady_clock::now() - store::lease >= unbroken_since_.load();
}

void Lease::keep(const std::stop_token& stop) {
  std::unique_ptr<store::Connection> connection;
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    try {
      if (!connection) connection = database_.connect();
      const auto asked = steady_clock::now();
      const auto server_time = store::renew_lease(*connection, database_, node_);
      if (!server_time) return;
      clock_.follow(*server_time, steady_clock::now() - asked);
      if (!is_valid() || unbroken_since_.load() == Clock::Steady::max())
        unbroken_since_ = steady_clock::now();
      on_renewal_(asked + trusted_for);
      valid_until_ = asked + trusted_for;
    } catch (const StoreError&) {
      connection.reset();
      unbroken_since_ = Clock::Steady::max();
    }
    stopped.wait_for(lock, stop, connection ? Duration(renewal_period) : 500ms, [] { return false; });
  }
}

void Membership::join(const store::Abilities& abilities, std::function<void(Clock::Steady)> on_renewal) {
  store::Id id = 0;
  const auto asked = steady_clock::now();
  store_.write(name_, [&](store::Transaction& transaction) {
    id = store::join(transaction, name_, journal_.token(), abilities,
                     is_draining_ ? NodeInfo::State::draining : NodeInfo::State::alive);
  });
  id_ = id;
  journal_.note_batch(id_, 0);
  if (store_.database().reach() != store::Database::Reach::network) return;
  on_renewal(asked + trusted_for);
  lease_.emplace(store_.database(), id_, clock_, asked + trusted_for, std::move(on_renewal));
}

void Membership::leave() {
  if (id_ != 0) store_.write(name_, [&](store::Transaction& transaction) { store::leave(transaction, id_); });
  forget_id();
  journal_.discard();
}

void Membership::forget_id() {
  lease_.reset();
  id_ = 0;
}

Membership::View Membership::look(store::Transaction& transaction) {
  View view{.others = store::members(transaction)};
  const auto self = std::ranges::find(view.others, id_, &store::NodeRow::id);
  if (self == view.others.end()) throw Fenced();
  view.batch = self->batch;
  is_draining_ = self->info.state == NodeInfo::State::draining;
  view.others.erase(self);
  for (const store::NodeRow& other : view.others) {
    if (other.info.state == NodeInfo::State::draining) continue;
    ++view.workers;
    if (other.id < id_) ++view.rank;
  }
  return view;
}

std::vector<store::NodeRow> Membership::find_dead(store::Transaction& transaction, const View& view) const {
  return store::the_dead(transaction, view.others, judges_leases());
}

std::deque<store::Attempt> Membership::reap(const store::NodeRow& node) {
  std::deque<store::Attempt> ended;
  bool is_reaped = false;
  store_.write(name_, [&](store::Transaction& transaction) {
    is_reaped = store::reap(transaction, node.id, judges_leases());
    ended = std::move(transaction.ended);
  });
  if (!is_reaped) return ended;
  store::Journal::discard(store_.database(), node.journal);
  const auto interrupted = std::ranges::count(ended, RunStatus::interrupted,
                                              [](const store::Attempt& one) { return one.run.status; });
  audience_.log(
      LogLevel::warning,
      fmt::format("node {} (pid {}) died without shutting down; {} run{} interrupted", node.info.name,
                  node.info.pid, interrupted, interrupted == 1 ? " was" : "s were"));
  return ended;
}

}  // namespace detent::engine
