// The monitor's one hot transaction: outcomes go in, and claims come out.

#include <algorithm>

#include "job_scheduler_monitor.hpp"
#include "store/endings.hpp"

namespace detent::engine {

using std::chrono::steady_clock;
using store::Transaction;

void JobSchedulerMonitor::collect() {
  has_progress_ = false;
  JobExecutor::Harvest harvest = executor_.harvest();
  planner_.set_time(setup_.clock.steady());
  planner_.set_unlaunched(harvest.unlaunched);
  pending_.has_new_starts = harvest.has_new_starts;
  // They ended at the same instant of a manual clock, so the order of their threads must not decide anything.
  if (setup_.is_cranked) {
    std::ranges::sort(harvest.finished, {}, [](const auto& execution) { return execution->claim().run.seq; });
  }
  // What a fenced-off self of this node did has been settled by others.
  Executions disowned;
  for (auto& execution : harvest.finished) {
    planner_.ended(*execution);
    (execution->claim().run.node == membership_.id() ? pending_.finished : disowned)
        .push_back(std::move(execution));
  }
  if (!disowned.empty()) executor_.recorded(disowned);
  for (const auto& execution : harvest.given_back) {
    planner_.ended(*execution);
    if (execution->claim().run.node == membership_.id())
      pending_.given_back.push_back(execution->claim().run);
  }
}

void JobSchedulerMonitor::exchange() {
  const auto started = steady_clock::now();
  const store::Id node = membership_.id();
  if (std::exchange(pending_.has_new_starts, false)) {
    for (store::RunRow& run : executor_.new_starts()) {
      if (run.node == node) pending_.started.push_back(std::move(run));
    }
  }
  std::vector<store::Attempt*> finished;
  finished.reserve(pending_.finished.size());
  for (const auto& execution : pending_.finished) finished.push_back(&execution->claim());

  std::unique_lock lock(exchange_mutex_);
  std::optional<Exchanged> done;
  try {
    setup_.store.write(setup_.options.node, [&](Transaction& transaction) {
      const Membership::View view = catch_up(transaction);
      store::mark_started(transaction, pending_.started);
      store::end_attempts(transaction, store::live_table, finished);
      store::release(transaction, pending_.given_back);

      // What is given back must be in the ordered set again before anything later is picked.
      const Outlook outlook{transaction.now, lead_.whole()};
      const auto elsewhere = [&] {
        return view.others.empty() ? std::unordered_map<store::Id, int>()
                                   : store::live_elsewhere(transaction, node);
      };
      const auto picks = is_claiming() && pending_.given_back.empty() ? planner_.pick(outlook, elsewhere)
                                                                      : std::vector<store::Pick>();
      Exchanged result{.claimed = store::claim(transaction, node, picks, outlook.now + outlook.lead,
                                               setup_.options.misfire)};

      result.is_signed =
          !pending_.empty() || result.claimed.has_written || failing_since_ || is_signature_due();
      if (result.is_signed) store::sign_batch(transaction, node, batch_ + 1);
      transaction.db();
      result.news = {.time = transaction.now,
                     .misfires = std::move(result.claimed.misfires),
                     .ended = std::move(transaction.ended)};
      result.recall = std::move(transaction.recall);
      result.has_announced = transaction.has_announced();
      done = std::move(result);
    });
  } catch (...) {
    if (done && done->is_signed) {
      in_doubt_ = std::move(done);
    } else {
      planner_.put_back();
    }
    throw;
  }
  if (!done) return;
  conclude(*done, true);
  lead_.note_exchange(last_exchange_ - started);
  lock.unlock();
  stop_runs();
  publish(std::move(done->news));
}

void JobSchedulerMonitor::conclude(Exchanged& done, bool may_start) {
  last_exchange_ = steady_clock::now();
  latest_time_ = std::max(latest_time_, done.news.time);
  if (done.is_signed) {
    membership_.journal().note_batch(membership_.id(), ++batch_);
    last_signature_ = last_exchange_;
  }
  if (done.has_announced) must_poll_ = true;
  executor_.recorded(pending_.finished);
  done.news.finished = std::exchange(pending_, {}).finished;
  for (const auto& execution : done.news.finished) sweeper_.note(execution->claim().run);
  for (const store::Attempt& attempt : done.news.ended) sweeper_.note(attempt.run);
  if (!done.recall.empty()) take_back(done.recall);

  if (!may_start) {
    for (store::Attempt& attempt : std::exchange(done.claimed.attempts, {}))
      pending_.given_back.push_back(std::move(attempt.run));
  }
  planner_.claimed(done.claimed);
  if (done.claimed.attempts.empty()) return;
  Executions claims;
  claims.reserve(done.claimed.attempts.size());
  for (store::Attempt& attempt : done.claimed.attempts)
    claims.push_back(std::make_unique<Execution>(std::move(attempt)));
  executor_.submit({std::move(claims), [this](store::Id task) { return planner_.allowance(task); },
                    std::move(done.claimed.job_states)});
}

void JobSchedulerMonitor::resolve_doubt() {
  bool was_committed = false;
  // A write, because holding the lock proves that the transaction in doubt is over, one way or the other.
  setup_.store.write(setup_.options.node, [&](Transaction& transaction) {
    was_committed = membership_.look(transaction).batch > batch_;
  });
  Exchanged done = std::move(in_doubt_).value_or(Exchanged());
  in_doubt_.reset();
  if (!was_committed) return planner_.put_back();
  // Any time may have passed, so its claims go back to face the misfire rules.
  conclude(done, false);
  publish(std::move(done.news));
}

}  // namespace detent::engine
