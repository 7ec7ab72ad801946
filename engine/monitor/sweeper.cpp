#include "sweeper.hpp"

#include <algorithm>

namespace detent::engine {
namespace {

constexpr auto sweep_period = std::chrono::hours(1);
constexpr std::int64_t rows_per_step = 2000;
/// Rows looked at for each one recorded. History peaks at no more than about twice what is to be kept.
constexpr std::int64_t sweep_ratio = 4;

}  // namespace

void Sweeper::note(const store::RunRow& recorded) {
  ++recorded_;
  if (recorded.ordinal > std::min(retention_.runs_per_trigger, store::crowded_runs_per_trigger)) ++displaced_;
}

bool Sweeper::step(Clock::Steady now, bool is_idle_moment) {
  if (sweep_.stage == store::Sweep::Stage::done) {
    const bool is_time = !last_start_ || now - *last_start_ >= sweep_period;
    if (!is_time && displaced_ < std::max<std::int64_t>(sweep_.records_seen / 4, 1000)) return false;
    sweep_ = {};
    last_start_ = now;
    displaced_ = recorded_ = 0;
  }
  if (!is_idle_moment && recorded_ * sweep_ratio < rows_per_step) return false;
  store::Sweep next;
  store_.write("", [&](store::Transaction& transaction) {
    next = store::prune(transaction, sweep_, retention_, std::max(rows_per_step, recorded_ * sweep_ratio));
  });
  sweep_ = next;
  recorded_ = 0;
  return true;
}

}  // namespace detent::engine
