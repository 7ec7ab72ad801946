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
  published_lacks_.clear();
  journal_.note_exchange(id_, 0);
  if (!store_.database().liveness().has_leases()) return;
  on_renewal(trusted_until);
  lease_.emplace(store_.database(), id_, clock_, trusted_until, std::move(on_renewal));
}

void Membership::leave() {
  if (id_ != 0)
    store_.write(name_,
                 [&](store::Transaction& transaction) { store::leave(transaction, id_, journal_.token()); });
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

std::optional<store::Capabilities> Membership::publish_capabilities(
    const std::set<store::Id>& lacks_secrets_of) {
  const auto latest = capabilities();
  if (latest == published_ && lacks_secrets_of == published_lacks_) return std::nullopt;
  store::Capabilities whole = *latest;
  whole.lacks_secrets_of = lacks_secrets_of;
  store_.write(name_, [&](store::Transaction& transaction) {
    store::set_capabilities(transaction, journal_.token(), whole);
  });
  published_lacks_ = lacks_secrets_of;
  return std::exchange(published_, latest) != latest ? std::optional(std::move(whole)) : std::nullopt;
}

Membership::View Membership::look(store::Transaction& transaction) {
  View view{.others = store::members(transaction)};
  const auto self = std::ranges::find(view.others, id_, &store::NodeRow::id);
  if (self == view.others.end()) throw Fenced();
  if (self->journal != journal_.token() || self->exchanges < journal_.exchanges())
    throw Fenced{.has_gone_back = true};
  view.exchanges = self->exchanges;
  is_draining_ = self->info.state == NodeInfo::State::draining;
  view.others.erase(self);
  return view;
}

std::vector<store::NodeRow> Membership::find_dead(const View& view) {
  const auto now = std::chrono::steady_clock::now();
  const bool may_judge = lease_ && lease_->may_judge_others();
  std::erase_if(renewals_, [&](const auto& one) {
    return !std::ranges::contains(view.others, one.first, &store::NodeRow::id);
  });
  std::vector<store::NodeRow> dead;
  for (const store::NodeRow& other : view.others) {
    Renewal& last = renewals_[other.id];
    if (last.stored != other.info.last_seen) last = {other.info.last_seen, now};
    if (other.journal == journal_.token() ||
        store::is_dead(store_.database(), other, may_judge && now - last.noticed > store::lease))
      dead.push_back(other);
  }
  return dead;
}

CommitEvents Membership::reap(const store::NodeRow& node) {
  bool is_reaped = false;
  store::Effects effects = store_.write(
      name_, [&](store::Transaction& transaction) { is_reaped = store::reap(transaction, node); });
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
