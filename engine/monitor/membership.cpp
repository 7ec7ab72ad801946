#include "membership.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>

#include "base/file_lock.hpp"
#include "base/machine.hpp"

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

CommitEvents Membership::join(Lease::OnRenewal on_renewal,
                              const std::function<void(store::Transaction&, store::Id)>& settle) {
  store::NodeRow self;
  const auto asked = BootClock::now();
  const auto its_capabilities = capabilities();
  store::Effects effects = store_.write(name_, [&](store::Transaction& transaction) {
    self = store::join(transaction, name_, journal_.token(), *its_capabilities,
                       is_draining_ ? NodeInfo::State::draining : NodeInfo::State::alive);
    if (settle) settle(transaction, self.id);
  });
  id_ = self.id;
  is_member_ = true;
  published_lacks_.clear();
  journal_.note_exchange(id_, self.exchanges);
  if (store_.database().liveness().has_leases())
    lease_.emplace(store_.database(), id_, clock_, asked, std::move(on_renewal));
  return {.time = effects.time, .ended = std::move(effects.ended)};
}

void Membership::leave() {
  if (is_member_) {
    store_.write(name_, [&](store::Transaction& transaction) {
      // It holds no claim, but a store that has just gone back may have some.
      if (store::leave(transaction, id_, journal_.token()))
        store::interrupt_forgotten(transaction, store::claims_of(transaction, id_));
    });
  }
  lose_place();
  journal_.discard();
}

void Membership::lose_place() {
  lease_.reset();
  is_member_ = false;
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
  View view{.others = store::claimants(transaction)};
  const auto self = std::ranges::find(view.others, id_, &store::NodeRow::id);
  if (self == view.others.end() || self->info.state == NodeInfo::State::dead) throw Fenced();
  if (self->journal != journal_.token() || self->exchanges < journal_.exchanges())
    throw Fenced{.has_gone_back = true};
  view.exchanges = self->exchanges;
  is_draining_ = self->info.state == NodeInfo::State::draining;
  view.others.erase(self);
  return view;
}

Duration Membership::silence_of(store::Transaction& transaction, const store::NodeRow& node) {
  if (!lease_) return {};
  const auto now = std::chrono::steady_clock::now();
  const Instant stored = node.info.last_seen;
  const auto known = renewals_.find(node.id);
  if (known == renewals_.end()) {
    // Only the server's clock can date a renewal from before this node's time.
    const Duration age = std::max(store::heartbeat_time(transaction) - stored, Duration());
    renewals_[node.id] = {stored, std::chrono::steady_clock::now() - age};
  } else if (known->second.stored != stored) {
    known->second = {stored, now};
  }
  return lease_->may_judge_others() ? std::chrono::floor<Duration>(now - renewals_[node.id].made)
                                    : Duration();
}

/// A living node makes a deleted journal again at its next poll.
bool Membership::may_put_journal_back(const store::NodeRow& node) {
  const store::Liveness& liveness = store_.database().liveness();
  const auto path = liveness.journal_path(node.journal);
  if (liveness.has_leases() || !path || probe_lock(*path) != FileLock::no_file || node.info.pid == getpid() ||
      !is_running_here(node.place, node.info.pid))
    return false;
  const auto now = std::chrono::steady_clock::now();
  return now - without_journal_since_.try_emplace(node.id, now).first->second < std::chrono::seconds(3);
}

std::vector<store::Loss> Membership::find_losses(store::Transaction& transaction, const View& view) {
  const std::vector<store::NodeRow>& nodes = view.others;
  std::erase_if(renewals_, [&](const auto& one) {
    return !std::ranges::contains(nodes, one.first, &store::NodeRow::id);
  });
  std::vector<store::Loss> losses;
  for (const store::NodeRow& node : nodes) {
    const Duration silence = silence_of(transaction, node);
    const store::Fate fate = store::fate_of(store_.database(), node, silence);
    if (fate == store::Fate::alive) without_journal_since_.erase(node.id);
    if (fate == store::Fate::alive || may_put_journal_back(node)) continue;
    const store::Loss loss{node, fate == store::Fate::dead ? std::nullopt : std::optional(silence)};
    if (node.info.state != NodeInfo::State::dead || store::is_due_for_reaping(transaction, loss))
      losses.push_back(loss);
  }
  return losses;
}

CommitEvents Membership::reap(const store::Loss& loss) {
  const store::NodeRow& node = loss.node;
  std::optional<std::size_t> kept;
  store::Effects effects =
      store_.write(name_, [&](store::Transaction& transaction) { kept = store::reap(transaction, loss); });
  if (kept) {
    if (*kept == 0) store::Journal::discard(store_.database().liveness(), node.journal);
    const auto interrupted = std::ranges::count(effects.ended, RunStatus::interrupted,
                                                [](const store::Attempt& one) { return one.run.status; });
    listeners_.log(LogLevel::warning,
                   fmt::format("node {} (pid {}) {}; {} {} interrupted{}", node.info.name, node.info.pid,
                               loss.silence ? "is out of touch" : "died without shutting down",
                               counted(interrupted, "run"), interrupted == 1 ? "was" : "were",
                               *kept == 0 ? ""
                                          : fmt::format(", and {} kept for it",
                                                        counted(static_cast<std::int64_t>(*kept), "slot"))));
  }
  return {.time = effects.time, .ended = std::move(effects.ended), .dead_node = node.info.name};
}

}  // namespace detent::engine
