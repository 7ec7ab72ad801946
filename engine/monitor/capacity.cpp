#include "capacity.hpp"

#include <algorithm>

#include "store/cluster/journal.hpp"

namespace detent::engine {
namespace {

/// Commands and calls that may be claimed and not yet handed to their runners.
constexpr std::int64_t launch_backlog = 128;
/// How long a claim may expect to wait behind others.
constexpr Duration fair_wait = 2 * Pace::quick;

}  // namespace

void Capacity::update(Clock::Steady now, std::size_t unlaunched) {
  now_ = now;
  launched_ = direct_claims_ - static_cast<std::int64_t>(unlaunched);
}

void Capacity::hold(const store::TaskRow& task, std::int64_t claims) {
  occupancy_.here.add(task, claims);
  (needs_thread(task) ? pool_claims_ : direct_claims_) += claims;
}

void Capacity::ended(const store::Attempt& attempt) {
  const store::RunRow& run = attempt.run;
  hold(*attempt.task, -1);
  if (!needs_thread(*attempt.task)) --launched_;
  if (run.status == RunStatus::queued) {
    task_paces_.erase(run.task_id);
  } else if (run.finished - run.started.value_or(run.finished) < Pace::quick && setup_.plans_ahead) {
    task_paces_[run.task_id].add(now_);
    if (needs_thread(*attempt.task)) pool_pace_.add(now_);
  }
}

void Capacity::note_fruitless(store::Id task) {
  if (!setup_.plans_ahead) return;
  task_paces_[task].add(now_);
  pool_pace_.add(now_);
}

std::int64_t Capacity::room(const store::TaskRow& task, Duration ahead) const {
  const std::int64_t runner_room =
      std::min(setup_.most_direct - direct_claims_, launch_backlog - (direct_claims_ - launched_));
  return std::min({occupancy_.room(task, in_turn(task, ahead)),
                   needs_thread(task) ? pool_room(ahead) : runner_room, journal_room(), largest_batch});
}

std::int64_t Capacity::pool_room(Duration ahead) const {
  const std::int64_t soon_free = setup_.threads + pool_pace_.expected(now_, ahead) +
                                 std::min(pool_pace_.expected(now_, fair_wait), 2 * largest_batch);
  return std::min(soon_free - pool_claims_, journal_room());
}

// Claims that have ended need not count: the exchange that takes new ones frees their slots first.
std::int64_t Capacity::journal_room() const { return std::int64_t{store::Journal::capacity} - claims(); }

std::int64_t Capacity::in_turn(const store::TaskRow& task, Duration ahead) const {
  const auto pace = store::is_limited(task) ? task_paces_.find(task.id) : task_paces_.end();
  return pace == task_paces_.end() ? 0 : pace->second.expected(now_, ahead + fair_wait);
}

}  // namespace detent::engine
