#include "takeovers.hpp"

#include <algorithm>

namespace detent::engine {

void Takeovers::set(const Task& task, std::optional<Duration> takeover) {
  const std::scoped_lock lock(mutex_);
  by_task_.erase({task.service, task.name});
  // Longer ones would overflow the clock.
  constexpr Duration for_ever = std::chrono::years(100);
  if (takeover) by_task_[{task.service, task.name}] = std::min(*takeover, for_ever);
}

bool Takeovers::is_contested(const Task& task) const {
  const std::scoped_lock lock(mutex_);
  return by_task_.contains({task.service, task.name});
}

void Takeovers::note_contact(BootClock::time_point time) {
  const std::scoped_lock lock(mutex_);
  last_contact_ = time;
}

std::optional<BootClock::time_point> Takeovers::last_contact() const {
  const std::scoped_lock lock(mutex_);
  return last_contact_;
}

std::optional<BootClock::time_point> Takeovers::deadline_of(const Task& task) const {
  const std::scoped_lock lock(mutex_);
  const auto found = last_contact_ ? by_task_.find({task.service, task.name}) : by_task_.end();
  if (found == by_task_.end()) return std::nullopt;
  return *last_contact_ + found->second;
}

}  // namespace detent::engine
