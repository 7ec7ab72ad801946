#pragma once

#include <detent/time.hpp>

#include <algorithm>

namespace detent::engine {

/// How far ahead of their times claims are made: between half of this and all of it, so that the exchange is
/// over by then and its sync adds no lateness.
///
/// It is short, since a power loss leaves every claim in doubt. It grows while exchanges are slow, under load
/// or on a slow disk, which also makes them fewer and larger.
class Lead {
 public:
  /// A node that does not plan ahead has no lead.
  explicit Lead(bool plans_ahead) : plans_ahead_(plans_ahead) {}

  Duration whole() const {
    return plans_ahead_ ? std::max(std::chrono::ceil<Duration>(4 * slowest_), shortest) : Duration::zero();
  }
  Duration half() const { return whole() / 2; }

  void note_exchange(std::chrono::nanoseconds took) {
    slowest_ = std::max(std::min<std::chrono::nanoseconds>(took, longest / 4), slowest_ * 7 / 8);
  }

 private:
  static constexpr Duration shortest{20};
  static constexpr Duration longest{200};

  bool plans_ahead_;
  std::chrono::nanoseconds slowest_{};  ///< Of the latest exchanges.
};

}  // namespace detent::engine
