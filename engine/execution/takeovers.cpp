#include "takeovers.hpp"

#include <algorithm>

namespace detent::engine {

void Takeovers::set_shared(store::Id task, bool is_shared) {
  const std::scoped_lock lock(mutex_);
  is_shared ? void(shared_tasks_.insert(task)) : void(shared_tasks_.erase(task));
}

bool Takeovers::is_contested(const store::RunRow& run) const {
  const std::scoped_lock lock(mutex_);
  return run.takeover && shared_tasks_.contains(run.task_id);
}

void Takeovers::note_contact(BootClock::time_point time) {
  const std::scoped_lock lock(mutex_);
  last_contact_ = time;
}

std::optional<BootClock::time_point> Takeovers::last_contact() const {
  const std::scoped_lock lock(mutex_);
  return last_contact_;
}

std::optional<BootClock::time_point> Takeovers::deadline_of(const store::RunRow& run) const {
  constexpr Duration for_ever = std::chrono::years(100);  // Longer would overflow the clock.
  const auto contact = last_contact();
  if (!contact || !is_contested(run)) return std::nullopt;
  return *contact + std::min(*run.takeover, for_ever);
}

}  // namespace detent::engine
