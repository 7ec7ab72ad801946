#include <detent/clock.hpp>
#include <detent/zone.hpp>

namespace detent {

ManualClock::ManualClock(std::string_view start) : ManualClock(parse_instant(start, Zone::utc())) {}

Clock::Wall ManualClock::wall() const {
  const std::scoped_lock lock(mutex_);
  return wall_;
}

Clock::Steady ManualClock::steady() const {
  const std::scoped_lock lock(mutex_);
  return steady_;
}

void ManualClock::advance(Duration duration) {
  const std::scoped_lock lock(mutex_);
  wall_ += duration;
  steady_ += duration;
  moved_.notify_all();
}

void ManualClock::set(Instant instant, Duration elapsed) {
  const std::scoped_lock lock(mutex_);
  wall_ = instant;
  steady_ += elapsed;
  moved_.notify_all();
}

void ManualClock::sleep_for(Duration duration, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto sleeper = sleepers_.insert(sleepers_.end(), {steady_ + duration, stop});
  moved_.wait(lock, stop, [&] { return steady_ >= sleeper->until; });
  sleepers_.erase(sleeper);
}

ManualClock::Sleepers ManualClock::sleepers() const {
  const std::scoped_lock lock(mutex_);
  Sleepers result;
  for (const Sleeper& sleeper : sleepers_) {
    if (sleeper.until <= steady_ || sleeper.stop.stop_requested()) continue;
    ++result.count;
    result.first_wake = std::min(sleeper.until, result.first_wake.value_or(sleeper.until));
  }
  return result;
}

}  // namespace detent
