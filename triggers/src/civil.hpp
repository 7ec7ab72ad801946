#pragma once

#include <detent/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

// The vocabulary of dates and wall-clock times.

namespace detent::triggers {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

/// What a wall clock shows, in no particular zone.
using LocalTime = chrono::local_time<Duration>;
using Date = chrono::local_days;

inline constexpr chrono::days one_day{1};
/// The step between an instant and the next.
inline constexpr Duration tick{1};

/// Every fire time is in these years. With `longest_duration`, that keeps all sums far from overflow.
inline constexpr Instant earliest_instant = chrono::sys_days(chrono::year(1) / 1 / 1);
inline constexpr Instant latest_instant = chrono::sys_days(chrono::year(10000) / 1 / 1) - tick;
inline constexpr Duration longest_duration = chrono::days(36525);

/// Brings any instant to within a tick of those years.
inline Instant bounded(Instant instant) {
  return std::clamp(instant, earliest_instant - tick, latest_instant + tick);
}

inline LocalTime to_local(Instant instant, Duration offset) {
  return LocalTime(instant.time_since_epoch() + offset);
}
inline Instant to_instant(LocalTime time, Duration offset) {
  return Instant(time.time_since_epoch() - offset);
}
inline Date date_of(LocalTime time) { return chrono::floor<chrono::days>(time); }
inline Duration time_of_day(LocalTime time) { return time - date_of(time); }

/// A set of numbers below 64, one bit each.
using Bits = std::uint64_t;

constexpr Bits bit(std::int64_t number) { return Bits{1} << number; }
constexpr bool has(Bits set, std::int64_t number) { return (set & bit(number)) != 0; }
/// The numbers below `number`.
constexpr Bits below(std::int64_t number) { return bit(number) - 1; }
constexpr Bits bits_between(int first, int last) { return below(last + 1) & ~below(first); }

/// Sets of weekdays count from Sunday, which is 0.
inline constexpr Bits every_weekday = bits_between(0, 6);
inline constexpr Bits monday_to_friday = bits_between(1, 5);
inline constexpr Bits weekend = bit(0) | bit(6);

inline bool falls_on(Bits weekdays, Date date) { return has(weekdays, chrono::weekday(date).c_encoding()); }

inline int length_of(chrono::year_month month) {
  return static_cast<int>(static_cast<unsigned>((month / chrono::last).day()));
}

}  // namespace detent::triggers
