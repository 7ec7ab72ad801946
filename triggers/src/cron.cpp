#include "cron.hpp"

#include <bit>

namespace detent::triggers {
namespace {

/// The first member that is at least `from`, or 64.
int first_from(Bits set, std::int64_t from) { return std::countr_zero(set & ~below(from)); }
constexpr int no_member = 64;

/// A month, as far as the day fields can tell one from another.
struct MonthShape {
  int length;
  int first_weekday;

  Bits all_days() const { return bits_between(1, length); }
  int weekday_of(int day) const { return (first_weekday + day - 1) % 7; }

  /// Monday to Friday, without leaving the month.
  int nearest_weekday(int day) const {
    if (weekday_of(day) == 6) return day == 1 ? 3 : day - 1;
    if (weekday_of(day) == 0) return day == length ? day - 2 : day + 1;
    return day;
  }

  Bits days_on(Bits weekdays) const {
    const Bits first_week = ((weekdays | weekdays << 7) >> first_weekday & below(7)) << 1;
    return first_week * (bit(0) | bit(7) | bit(14) | bit(21) | bit(28)) & all_days();
  }

  Bits matching(const MonthDays& field) const {
    Bits days = field.numbered & all_days();
    if ((field.from_end | field.nearest | field.nearest_from_end) == 0) return days;
    for (int day = 1; day <= length; ++day) {
      if (has(field.from_end, length - day)) days |= bit(day);
      if (has(field.nearest, day) || has(field.nearest_from_end, length - day))
        days |= bit(nearest_weekday(day));
    }
    return days;
  }

  Bits matching(const WeekDays& field) const {
    Bits days = days_on(field.every) | (days_on(field.occurrences.back()) & ~below(length - 6));
    for (int week = 0; week < 5; ++week) {
      days |= days_on(field.occurrences[week]) & bits_between(7 * week + 1, 7 * week + 7);
    }
    return days;
  }
};

struct MonthAndDay {
  chrono::year_month month;
  int day;
};

MonthAndDay month_and_day(Date date) {
  const chrono::year_month_day parts(date);
  return {parts.year() / parts.month(), static_cast<int>(static_cast<unsigned>(parts.day()))};
}

}  // namespace

std::optional<chrono::seconds> TimePattern::next(chrono::seconds time) const {
  const std::int64_t hour = time / 1h;
  const std::int64_t minute = time % 1h / 1min;
  const chrono::seconds first_second(first_from(seconds, 0));
  if (has(hours, hour)) {
    const int second = has(minutes, minute) ? first_from(seconds, time % 1min / 1s) : no_member;
    if (second != no_member) return hour * 1h + minute * 1min + second * 1s;
    const int later_minute = first_from(minutes, minute + 1);
    if (later_minute != no_member) return hour * 1h + later_minute * 1min + first_second;
  }
  const int later_hour = first_from(hours, hour + 1);
  if (later_hour == no_member) return std::nullopt;
  return later_hour * 1h + first_from(minutes, 0) * 1min + first_second;
}

std::int64_t TimePattern::count_before(chrono::seconds time) const {
  const std::int64_t hour = time / 1h;
  const std::int64_t minute = time % 1h / 1min;
  const std::int64_t per_minute = std::popcount(seconds);
  std::int64_t count = std::popcount(hours & below(hour)) * per_minute * std::popcount(minutes);
  if (has(hours, hour)) {
    count += std::popcount(minutes & below(minute)) * per_minute;
    if (has(minutes, minute)) count += std::popcount(seconds & below(time % 1min / 1s));
  }
  return count;
}

chrono::seconds TimePattern::matches_until(chrono::seconds time) const {
  if (seconds != below(60)) return time - time % 1min + first_from(~seconds, time % 1min / 1s) * 1s;
  if (minutes != below(60)) return time - time % 1h + first_from(~minutes, time % 1h / 1min) * 1min;
  return first_from(~hours, time / 1h) * 1h;
}

DatePattern::DatePattern(const DateFields& fields) : months_(fields.months), years_(fields.years) {
  for (int length = 28; length <= 31; ++length) {
    for (int weekday = 0; weekday < 7; ++weekday) {
      const MonthShape shape{length, weekday};
      const Bits by_month = shape.matching(fields.month_days);
      const Bits by_week = shape.matching(fields.week_days);
      days_[length - 28][weekday] =
          static_cast<std::uint32_t>(fields.either ? by_month | by_week : by_month & by_week);
    }
  }
}

Bits DatePattern::days_in(chrono::year_month month) const {
  if (!has(months_, static_cast<unsigned>(month.month()))) return 0;
  if (!years_.empty() && !std::ranges::binary_search(years_, static_cast<int>(month.year()))) return 0;
  return days_[length_of(month) - 28][chrono::weekday(Date(month / 1)).c_encoding()];
}

bool DatePattern::contains(Date date) const {
  const auto [month, day] = month_and_day(date);
  return has(days_in(month), day);
}

std::optional<Date> DatePattern::next(Date date) const {
  auto [month, day] = month_and_day(date);
  // Every kind of month recurs within 40 years, as a February with five Mondays does around 2100.
  const chrono::year last_year =
      years_.empty() ? month.year() + chrono::years(40) : chrono::year(years_.back());
  for (; month.year() <= last_year; month += chrono::months(1), day = 1) {
    if (const auto year = std::ranges::lower_bound(years_, int(month.year()));
        year != years_.end() && chrono::year(*year) > month.year()) {
      month = chrono::year(*year) / 1;
      day = 1;
    }
    if (const int found = first_from(days_in(month), day); found != no_member) return Date(month / found);
  }
  return std::nullopt;
}

std::int64_t DatePattern::count(Date from, Date to) const {
  auto [month, day] = month_and_day(from);
  const MonthAndDay end = month_and_day(to);
  std::int64_t count = 0;
  for (; month <= end.month; month += chrono::months(1), day = 1) {
    count += std::popcount(days_in(month) & ~below(day) & below(month == end.month ? end.day : 32));
  }
  return count;
}

bool DatePattern::ever_comes() const {
  return next(Date(chrono::year(years_.empty() ? 2000 : years_.front()) / 1 / 1)).has_value();
}

}  // namespace detent::triggers
