#include "membership.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/cluster/recovery.hpp"

namespace detent::engine {

Membership::Membership(store::JobStore& store, StoreClock& clock, const Listeners& listeners,
                       std::string name, store::Capabilities capabilities)
    : store_(store),
      clock_(clock),
      listeners_(listeners),
      name_(std::move(name)),
      journal_(store.database().liveness()),
      capabilities_(std::make_shared<store::Capabilities>(std::move(capabilities))),
      published_(capabilities_) {}

void Membership::join(std::function<void(Clock::Steady)> on_renewal) {
  store::Id id = 0;
  const auto trusted_until = std::chrono::steady_clock::now() + Lease::trusted_for;
  const auto its_capabilities = capabilities();
  store_.write(name_, [&](store::Transaction& transaction) {
    id = store::join(transaction, name_, journal_.token(), *its_capabilities,
                     is_draining_ ? NodeInfo::State::draining : NodeInfo::State::alive);
  });
  id_ = id;
  journal_.note_exchange(id_, 0);
  if (!store_.database().liveness().has_leases()) return;
  on_renewal(trusted_until);
  lease_.emplace(store_.database(), id_, clock_, trusted_until, std::move(on_renewal));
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

void Membership::set_capabilities(store::Capabilities capabilities) {
  const std::scoped_lock lock(capabilities_mutex_);
  capabilities_ = std::make_shared<store::Capabilities>(std::move(capabilities));
}

void Membership::set_problems(Params problems) {
  const std::scoped_lock lock(capabilities_mutex_);
  if (problems == capabilities_->problems) return;
  auto changed = std::make_shared<store::Capabilities>(*capabilities_);
  changed->problems = std::move(problems);
  capabilities_ = std::move(changed);
}

std::shared_ptr<const store::Capabilities> Membership::capabilities() const {
  const std::scoped_lock lock(capabilities_mutex_);
  return capabilities_;
}

std::optional<store::Capabilities> Membership::publish_capabilities() {
  const auto latest = capabilities();
  if (latest == published_) return std::nullopt;
  store_.write(name_,
               [&](store::Transaction& transaction) { store::set_capabilities(transaction, id_, *latest); });
  published_ = latest;
  return *latest;
}

Membership::View Membership::look(store::Transaction& transaction) {
  View view{.others = store::members(transaction)};
  const auto self = std::ranges::find(view.others, id_, &store::NodeRow::id);
  if (self == view.others.end()) throw Fenced();
  view.exchanges = self->exchanges;
  is_draining_ = self->info.state == NodeInfo::State::draining;
  view.others.erase(self);
  for (const store::NodeRow& other : view.others) {
    if (other.info.state == NodeInfo::State::draining) continue;
    ++view.shares.nodes;
    if (other.id < id_) ++view.shares.rank;
  }
  return view;
}

store::Leases Membership::leases() const {
  return lease_ && lease_->may_judge_others() ? store::Leases::count : store::Leases::ignored;
}

std::vector<store::NodeRow> Membership::find_dead(store::Transaction& transaction, const View& view) const {
  return store::find_dead(transaction, view.others, leases());
}

CommitEvents Membership::reap(const store::NodeRow& node) {
  bool is_reaped = false;
  store::Effects effects = store_.write(name_, [&](store::Transaction& transaction) {
    is_reaped = store::reap(transaction, node.id, leases());
  });
  if (is_reaped) {
    store::Journal::discard(store_.database().liveness(), node.journal);
    const auto interrupted = std::ranges::count(effects.ended, RunStatus::interrupted,
                                                [](const store::Attempt& one) { return one.run.status; });
    listeners_.log(
        LogLevel::warning,
        fmt::format("node {} (pid {}) died without shutting down; {} run{} interrupted", node.info.name,
                    node.info.pid, interrupted, interrupted == 1 ? " was" : "s were"));
  }
  return {.time = effects.time, .ended = std::move(effects.ended), .dead_node = node.info.name};
}

}  // namespace detent::engine
