// Daily windows: each day's times start when it opens, and step by elapsed time until it closes.

#include "rule.hpp"
#include "words.hpp"
#include "zone_rules.hpp"

#include <fmt/core.h>

namespace detent::triggers {
namespace {

class WindowRule final : public Schedule::Rule {
 public:
  WindowRule(Duration interval, const DailyHours& hours, const Series& series)
      : Rule(series.traits(Schedule::Kind::daily_window)),
        interval_(interval),
        hours_(hours),
        series_(series) {}

  std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const override {
    const Zone::Rules& zone = timeline.zone.rules();
    instant = std::max(instant, before_first(timeline).value_or(instant));
    for (Date date = first_date(zone, instant);; date += one_day) {
      const Day day = day_at(zone, date);
      const std::int64_t passed = count_through(day, instant);
      if (passed == day.times) continue;
      const Instant time = day.opens + passed * interval_;
      if (series_.repeats && count_between(timeline, time - tick, time) == 0) return std::nullopt;
      return time;
    }
  }

  std::int64_t count_between(const Timeline& timeline, Instant from, Instant to) const override {
    const Zone::Rules& zone = timeline.zone.rules();
    const std::optional<Instant> before = before_first(timeline);
    if (!before) return count_endless(zone, from, to);
    return series_.limited(count_endless(zone, *before, to)) -
           series_.limited(count_endless(zone, *before, from));
  }

  std::string describe() const override {
    std::string text = every_words(duration_words(interval_));
    if (hours_.closes - hours_.opens != 24h - tick) {
      text += fmt::format(" from {} to {}", clock_text(hours_.opens), clock_text(hours_.closes));
    }
    return text + (hours_.weekdays == every_weekday ? ", " : " ") + weekdays_words(hours_.weekdays) +
           series_.words();
  }

 private:
  struct Day {
    Instant opens;
    std::int64_t times = 0;
  };

  /// Just before the series starts, if it counts from anywhere. Otherwise its times reach back as cron's do.
  std::optional<Instant> before_first(const Timeline& timeline) const {
    if (!series_.repeats && series_.delay == 0ms) return std::nullopt;
    return series_.origin(timeline) - tick;
  }

  /// The earliest day whose window may reach past the instant.
  static Date first_date(const Zone::Rules& zone, Instant instant) {
    return date_of(zone.local_time(instant)) - one_day;
  }

  Day day_at(const Zone::Rules& zone, Date date) const {
    if (!falls_on(hours_.weekdays, date)) return {};
    const Date tomorrow = date + one_day;
    const Instant opens = zone.resolve(date + hours_.opens);
    Instant closes = zone.resolve((hours_.closes < hours_.opens ? tomorrow : date) + hours_.closes);
    // A time at which the next window opens belongs to that one.
    if (falls_on(hours_.weekdays, tomorrow))
      closes = std::min(closes, zone.resolve(tomorrow + hours_.opens) - tick);
    return {opens, closes < opens ? 0 : (closes - opens) / interval_ + 1};
  }

  std::int64_t count_through(const Day& day, Instant instant) const {
    return instant < day.opens ? 0 : std::min(day.times, (instant - day.opens) / interval_ + 1);
  }

  /// How many times are in (`from`, `to`], whatever the repeat count.
  std::int64_t count_endless(const Zone::Rules& zone, Instant from, Instant to) const {
    if (to <= from) return 0;
    constexpr chrono::weeks one_week{1};
    constexpr chrono::days margin{3};
    const Date last = date_of(zone.local_time(to)) + one_day;
    std::int64_t count = 0;
    for (Date date = first_date(zone, from); date <= last;) {
      // Weeks that keep clear of both ends and of any clock change are all alike.
      const Instant before = to_instant(date - margin, 0s);
      const Instant clear_until = std::min(zone.period_at(before).end, to) - 2 * margin;
      const std::int64_t weeks = before > from ? (clear_until - before) / one_week : 0;
      const Date next = date + (weeks > 0 ? chrono::days(one_week) : one_day);
      std::int64_t found = 0;
      for (Date each = date; each < next; each += one_day) {
        const Day day = day_at(zone, each);
        found += count_through(day, to) - count_through(day, from);
      }
      const std::int64_t alike = std::max<std::int64_t>(weeks, 1);
      count += alike * found;
      date += alike * (next - date);
    }
    return count;
  }

  Duration interval_;
  DailyHours hours_;
  Series series_;
};

}  // namespace

RulePointer make_window(Duration interval, const DailyHours& hours, const Series& series) {
  return std::make_shared<WindowRule>(interval, hours, series);
}

}  // namespace detent::triggers
