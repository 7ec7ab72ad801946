#pragma once

#include <detent/time.hpp>

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>

namespace detent {

/// Where a scheduler gets the time. Wall time decides what is due; steady time measures waiting.
class Clock {
 public:
  using Wall = std::chrono::sys_time<std::chrono::nanoseconds>;
  using Steady = std::chrono::steady_clock::time_point;

  virtual ~Clock() = default;
  virtual Wall wall() const { return std::chrono::system_clock::now(); }
  virtual Steady steady() const { return std::chrono::steady_clock::now(); }

  Instant now() const { return std::chrono::floor<Duration>(wall()); }
};

/// A clock that moves only when told, for tests. See `Scheduler::run_until`. Thread-safe.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Instant start) : wall_(start) {}
  /// From ISO 8601; UTC unless it has an offset.
  explicit ManualClock(std::string_view start);

  Wall wall() const override;
  Steady steady() const override;

  /// Lets time pass. A scheduler that is not run meanwhile finds it gone, as after a suspend.
  void advance(Duration duration);
  /// Steps the wall clock, as an administrator would. Only `elapsed` steady time passes.
  void set(Instant instant, Duration elapsed = {});

  /// For a job that stands in for slow work: blocks until `duration` has passed or `stop` is requested.
  void sleep_for(Duration duration, const std::stop_token& stop = {});
  /// How many threads are in `sleep_for` with no reason to wake yet, and how soon the first has one.
  struct Sleepers {
    std::size_t count = 0;
    std::optional<Steady> first_wake;
  };
  Sleepers sleepers() const;

 private:
  struct Sleeper {
    Steady until;
    std::stop_token stop;
  };

  mutable std::mutex mutex_;
  std::condition_variable_any moved_;
  Instant wall_;
  Steady steady_;
  std::list<Sleeper> sleepers_;
};

}  // namespace detent
