#pragma once

#include <detent/clock.hpp>

#include <atomic>
#include <memory>

namespace detent::engine {

/// The time that a store goes by: the given clock's, or on a database server, the server's. Nodes there agree
/// on what is due however wrong their own clocks are.
class StoreClock final : public Clock {
 public:
  explicit StoreClock(std::shared_ptr<Clock> given)
      : given_(given ? std::move(given) : std::make_shared<Clock>()),
        manual_(dynamic_cast<ManualClock*>(given_.get())) {}

  Wall wall() const override {
    const auto offset = server_offset_.load(std::memory_order_relaxed);
    return offset == unknown ? given_->wall() : Wall(given_->steady().time_since_epoch() + offset);
  }
  Steady steady() const override { return given_->steady(); }

  /// Null unless the given clock is one.
  ManualClock* manual() const { return manual_; }

  /// Takes a reading that has just come from the server. It is a little old, so this clock is never ahead.
  void follow(Instant server, std::chrono::nanoseconds round_trip) {
    if (manual_ != nullptr) return;
    const auto offset = server.time_since_epoch() - given_->steady().time_since_epoch();
    const auto known = server_offset_.load();
    if (known == unknown || offset > known || offset < known - round_trip - Duration(1))
      server_offset_ = offset;
  }

 private:
  static constexpr auto unknown = std::chrono::nanoseconds::min();

  std::shared_ptr<Clock> given_;
  ManualClock* manual_;
  std::atomic<std::chrono::nanoseconds> server_offset_ = unknown;
};

}  // namespace detent::engine
