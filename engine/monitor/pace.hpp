#pragma once

#include <cmath>
#include <detent/clock.hpp>

namespace detent::engine {

/// The rate at which quick jobs are ending: a count of them that decays, with `quick` as its time constant.
class Pace {
 public:
  static constexpr Duration quick = std::chrono::milliseconds(50);

  void add(Clock::Steady now) {
    count_ = at(now) + 1;
    since_ = now;
  }
  /// How many more are likely to end within `time`.
  std::int64_t expected(Clock::Steady now, Duration time) const {
    return count_ == 0 ? 0 : static_cast<std::int64_t>(at(now) * (time / (1.0 * quick)));
  }

 private:
  double at(Clock::Steady now) const {
    return now == since_ ? count_ : count_ * std::exp(std::chrono::duration<double>(since_ - now) / quick);
  }

  double count_ = 0;
  Clock::Steady since_;
};

}  // namespace detent::engine
