#include "exchange.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "revocation.hpp"
#include "store/cluster/recovery.hpp"
#include "store/firing/complete.hpp"

namespace detent::engine {
namespace {

constexpr auto heartbeat_period = std::chrono::seconds(30);

}  // namespace

void Exchange::start_counting() {
  count_ = setup_.membership.journal().exchanges();
  last_numbered_ = setup_.clock.steady();
}

std::vector<store::Id> Exchange::settle_claims(store::Transaction& transaction, store::Id node) {
  std::vector<store::RunRow> claims = store::claims_of(transaction, node);
  const auto is_lost = [&](const store::RunRow& run) {
    return !std::ranges::binary_search(claims, run.seq, {}, &store::RunRow::seq);
  };
  setup_.executor.withdraw([](const store::RunRow&) { return true; });
  std::vector<store::Id> held = setup_.executor.disown(is_lost);
  std::vector<store::Id> cancelled = transaction.feed().cancelled_among(held);
  collect();
  if (const auto doubtful = std::exchange(in_doubt_, std::nullopt)) {
    for (const store::Attempt& attempt : doubtful->claimed.attempts)
      pending_.given_back.push_back(attempt.run);
  }
  setup_.planner.put_back();

  std::erase_if(pending_.started, is_lost);
  std::erase_if(pending_.given_back, is_lost);
  for (const store::RunRow& run : pending_.given_back) held.push_back(run.seq);
  Executions lost;
  for (auto& execution : std::exchange(pending_.finished, {})) {
    held.push_back(execution->claim().run.seq);
    (is_lost(execution->claim().run) ? lost : pending_.finished).push_back(std::move(execution));
  }
  drop_outcomes(lost);

  held = store::distinct(std::move(held));
  std::erase_if(claims, [&](const store::RunRow& run) { return std::ranges::binary_search(held, run.seq); });
  // A number that is used again could match what the journal says of a run that the store has forgotten.
  auto& last_record = transaction.counters().record;
  last_record = std::max(last_record, setup_.membership.journal().highest_seq());
  store::interrupt_forgotten(transaction, std::move(claims));
  return cancelled;
}

void Exchange::drop_outcomes(const Executions& disowned) {
  for (const auto& execution : disowned) {
    const store::RunRow& run = execution->claim().run;
    unrecorded_.push_back(
        fmt::format("attempt {} of run {} of task '{}' ended as {}, which is not recorded: the store had "
                    "ended it, or forgotten it",
                    run.attempt, run.run_id(), execution->task().name, to_string(run.status)));
  }
  setup_.executor.recorded(disowned);
}

void Exchange::collect() {
  JobExecutor::Harvest harvest = setup_.executor.harvest();
  setup_.capacity.update(setup_.clock.steady(), harvest.unlaunched);
  pending_.has_new_starts = harvest.has_new_starts;
  // They ended at the same instant of a manual clock, so the order of their threads must not decide anything.
  if (setup_.is_stepped) {
    std::ranges::sort(harvest.finished, {}, [](const auto& execution) { return execution->claim().run.seq; });
  }
  const auto is_own = [](const auto& execution) { return execution->claim().run.node != 0; };
  Executions disowned;
  for (auto& execution : harvest.finished) {
    setup_.capacity.ended(execution->claim());
    (is_own(execution) ? pending_.finished : disowned).push_back(std::move(execution));
  }
  if (!disowned.empty()) drop_outcomes(disowned);
  for (const auto& execution : harvest.given_back) {
    setup_.capacity.ended(execution->claim());
    if (is_own(execution)) pending_.given_back.push_back(execution->claim().run);
  }
}

bool Exchange::is_heartbeat_due() const { return setup_.clock.steady() - last_numbered_ >= heartbeat_period; }

Exchange::Result Exchange::run(const std::function<bool()>& may_claim, bool must_write) {
  const auto started = setup_.clock.steady();
  if (std::exchange(pending_.has_new_starts, false)) {
    for (store::RunRow& run : setup_.executor.new_starts()) {
      if (run.node != 0) pending_.started.push_back(std::move(run));
    }
  }

  const std::scoped_lock lock(mutex_);
  Outcome outcome;
  try {
    setup_.store.write(
        setup_.membership.name(),
        [&](store::Transaction& transaction) { transact(transaction, may_claim, must_write, outcome); },
        outcome.effects);
  } catch (...) {
    if (outcome.is_numbered) {
      in_doubt_ = std::move(outcome);
    } else {
      setup_.planner.put_back();
    }
    throw;
  }
  Result result = conclude(std::move(outcome));
  lead_.note_exchange(last_ - started);
  return result;
}

void Exchange::transact(store::Transaction& transaction, const std::function<bool()>& may_claim,
                        bool must_write, Outcome& outcome) {
  const store::Id node = setup_.membership.id();
  const Membership::View view = setup_.feed.catch_up(transaction);
  std::vector<store::Attempt*> finished;
  finished.reserve(pending_.finished.size());
  for (const auto& execution : pending_.finished) finished.push_back(&execution->claim());
  store::mark_started(transaction, pending_.started);
  store::end_attempts(transaction, store::live_table(), finished);
  store::release(transaction, pending_.given_back);

  // What is given back must be in the agenda again before anything later is picked.
  const Outlook outlook{transaction.now(), lead_.whole()};
  const auto picks =
      may_claim() && pending_.given_back.empty() ? setup_.planner.pick(outlook) : std::vector<store::Pick>();
  if (!picks.empty()) {
    outcome.claimed = store::claim(
        transaction,
        {node, view.others.empty(), setup_.capacity.held(), outlook.now + outlook.lead, setup_.limits},
        picks);
  }
  if (pending_.empty() && !outcome.claimed.has_written && !must_write) return;
  store::record_exchange(transaction, node, count_ + 1);
  outcome.is_numbered = true;
}

Exchange::Result Exchange::conclude(Outcome outcome) {
  store::Claimed& claimed = outcome.claimed;
  last_ = setup_.clock.steady();
  if (outcome.is_numbered) {
    setup_.membership.journal().note_exchange(setup_.membership.id(), ++count_);
    last_numbered_ = last_;
  }
  // First, since the executor holds back an uninstalled trigger's claims only until that is recorded.
  if (!outcome.effects.revocations.empty())
    engine::revoke(setup_.executor, outcome.effects.revocations, setup_.clock.now());
  setup_.executor.recorded(pending_.finished);
  Result result{{.time = outcome.effects.time,
                 .finished = std::exchange(pending_, {}).finished,
                 .misfires = std::move(claimed.misfires),
                 .ended = std::move(outcome.effects.ended)},
                outcome.effects.matters_from.has_value()};

  setup_.planner.claimed(claimed);
  if (claimed.attempts.empty()) return result;
  Executions claims;
  claims.reserve(claimed.attempts.size());
  for (store::Attempt& attempt : claimed.attempts) {
    if (auto own = setup_.feed.in_own_folder(*attempt.task)) attempt.task = std::move(own);
    claims.push_back(std::make_unique<Execution>(std::move(attempt)));
  }
  setup_.executor.submit({std::move(claims), std::move(claimed.grants), std::move(claimed.job_states)});
  return result;
}

std::optional<Exchange::Result> Exchange::resolve_doubt() {
  bool was_committed = false;
  // A write, because holding the lock proves that the transaction in doubt is over, one way or the other.
  setup_.store.write(setup_.membership.name(), [&](store::Transaction& transaction) {
    was_committed = setup_.membership.look(transaction).exchanges > count_;
  });
  Outcome outcome = std::exchange(in_doubt_, std::nullopt).value_or(Outcome());
  if (!was_committed) {
    setup_.planner.put_back();
    return std::nullopt;
  }
  // Any time may have passed, so its claims go back to face the misfire rules.
  std::vector<store::Attempt> claims = std::exchange(outcome.claimed.attempts, {});
  Result result = conclude(std::move(outcome));
  for (store::Attempt& attempt : claims) pending_.given_back.push_back(std::move(attempt.run));
  return result;
}

std::vector<store::Id> Exchange::revoke(const store::Revocations& revocations) {
  const std::scoped_lock lock(mutex_);
  return engine::revoke(setup_.executor, revocations, setup_.clock.now());
}

}  // namespace detent::engine
