#pragma once

#include <detent/calendar.hpp>
#include <detent/schedule.hpp>

#include <cstdint>
#include <optional>

namespace detent {

/// The fire times of one trigger: a schedule with everything that shapes it. A view, cheap to make for each
/// fire; the schedule and the calendar must outlive it. Every answer is found in bounded time.
///
/// An `after` schedule has no times. A `fixed_delay` has only its first, and the rest come from `after_run`.
struct Timeline {
  const Schedule& schedule;
  Zone zone;
  Instant anchor;                  ///< When the trigger was planned. Delays and phases count from here.
  std::optional<Instant> start{};  ///< No time is earlier. It sets an interval's phase in place of `anchor`.
  std::optional<Instant> end{};    ///< No time is later.
  const Calendar* calendar = nullptr;
  Duration jitter{};  ///< Added to each time, after the calendar, `start` and `end` have had their say.

  /// The first time of a trigger planned at `anchor`. It is never before `anchor`, except for an `at`.
  std::optional<Instant> first() const;

  /// The first time strictly later than `instant`.
  std::optional<Instant> next_after(Instant instant) const;

  /// The latest time in (`from`, `to`], without a walk through the others.
  std::optional<Instant> last_between(Instant from, Instant to) const;

  /// How many times are in (`from`, `to`]. It is exact unless a calendar has to be walked: that stops after
  /// `cap` free stretches, and gives the count so far, which is at least `cap`.
  std::int64_t count_between(Instant from, Instant to, std::int64_t cap) const;

  /// For `fixed_delay`: the time that follows a run which ended at `finished`.
  std::optional<Instant> after_run(Instant finished) const;
};

/// A trigger's own offset in [0, `spread`), the same on every node and in every release.
Duration jitter_offset(std::string_view service, std::string_view trigger, Duration spread);

}  // namespace detent
