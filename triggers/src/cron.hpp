#pragma once

#include "civil.hpp"

#include <array>
#include <optional>
#include <string_view>
#include <vector>

// Which dates and times of day a cron expression matches. Zones play no part yet.

namespace detent::triggers {

inline constexpr Bits every_month_of_year = bits_between(1, 12);
inline constexpr Bits every_day_of_month = bits_between(1, 31);

/// The second, minute and hour fields. None is empty.
struct TimePattern {
  Bits seconds = 0;
  Bits minutes = 0;
  Bits hours = 0;

  /// The first match at or after a time of day.
  std::optional<chrono::seconds> next(chrono::seconds time) const;
  std::int64_t count_before(chrono::seconds time) const;
  /// For a time that matches: a later one, such that every second before it matches too.
  chrono::seconds matches_until(chrono::seconds time) const;
};

/// The day-of-month field.
struct MonthDays {
  Bits numbered = 0;          ///< `15`
  Bits from_end = 0;          ///< `L`, `L-3`
  Bits nearest = 0;           ///< `15W`
  Bits nearest_from_end = 0;  ///< `LW`, `L-3W`

  bool is_all() const { return numbered == every_day_of_month; }
};

/// The day-of-week field.
struct WeekDays {
  Bits every = 0;                     ///< `MON`
  std::array<Bits, 6> occurrences{};  ///< `MON#1` to `MON#5`, then `MONL`

  bool operator==(const WeekDays&) const = default;
};

struct DateFields {
  MonthDays month_days{every_day_of_month};
  WeekDays week_days{every_weekday};
  bool either = false;  ///< Whether one of the two day fields is enough.
  Bits months = every_month_of_year;
  std::vector<int> years;  ///< In order; empty for every year.
};

/// The dates that the fields match, made quick to search.
class DatePattern {
 public:
  explicit DatePattern(const DateFields& fields);

  bool contains(Date date) const;
  /// The first match at or after `date`.
  std::optional<Date> next(Date date) const;
  /// How many of [`from`, `to`) match.
  std::int64_t count(Date from, Date to) const;
  bool ever_comes() const;

 private:
  Bits days_in(chrono::year_month month) const;

  /// A month's matching days depend only on its length (28 to 31) and the weekday that it starts on.
  std::array<std::array<std::uint32_t, 7>, 4> days_{};
  Bits months_;
  std::vector<int> years_;
};

struct Cron {
  TimePattern times;
  DateFields date_fields;
  DatePattern dates{date_fields};
  bool follows_clock = false;  ///< See the daylight-saving rule in docs/schedules.md.
  bool has_seconds = false;
};

/// Reads plain text: five, six or seven fields, a macro, or `spring` and six fields.
Cron parse_cron(std::string_view text);

/// Reads plain text as a day-of-month field.
MonthDays parse_month_days(std::string_view text);

}  // namespace detent::triggers
