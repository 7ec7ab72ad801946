#include "pruner.hpp"

#include <algorithm>

namespace detent::engine {
namespace {

constexpr auto sweep_period = std::chrono::hours(1);
constexpr std::int64_t rows_per_step = 2000;
/// Each record made pays for looking at this many, or for deleting half as many. History then peaks at no
/// more than about twice what is to be kept.
constexpr std::int64_t sweep_ratio = 4;

}  // namespace

void Pruner::note(const store::RunRow& recorded) {
  credit_ += sweep_ratio;
  if (recorded.ordinal > retention_.runs_per_trigger.value_or(store::crowded_runs_per_trigger)) ++displaced_;
}

bool Pruner::step(Clock::Steady now, bool is_idle_moment) {
  if (sweep_.stage == store::Sweep::Stage::done) {
    const bool is_time = !last_start_ || now - *last_start_ >= sweep_period;
    if (!is_time && displaced_ < std::max<std::int64_t>(sweep_.records_seen / 4, 1000)) return false;
    sweep_ = {};
    last_start_ = now;
    displaced_ = credit_ = 0;
  }
  const bool is_paid_for = credit_ >= rows_per_step;
  if (!is_idle_moment && !is_paid_for) return false;
  store::Sweep next = sweep_;
  std::int64_t deleted = 0;
  const bool is_first_step = sweep_.stage == store::Sweep::Stage::history && sweep_.after == 0;
  store_.write("", [&](store::Transaction& transaction) {
    if (is_first_step) {
      const auto elapsed = [](auto span) { return std::chrono::floor<Duration>(span); };
      transaction.counters().history_age = retention_.age;
      next.expiry = store::note_passage(
          transaction, {elapsed(now.time_since_epoch()), elapsed(now - last_passage_.value_or(now))},
          retention_.age);
    }
    deleted = store::prune(transaction, next, retention_, std::max(rows_per_step, credit_));
  });
  if (is_paid_for) credit_ = -deleted;
  if (is_first_step) last_passage_ = now;
  sweep_ = next;
  return true;
}

}  // namespace detent::engine
