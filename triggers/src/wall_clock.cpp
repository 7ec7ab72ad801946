// Schedules that name dates and times of day, and what clock changes do to them.

#include "rule.hpp"
#include "words.hpp"
#include "zone_rules.hpp"

namespace detent::triggers {
namespace {

/// Times of day that no three cron fields describe, such as 09:00 and 17:30. It searches as `TimePattern`
/// does.
struct TimeList {
  std::vector<Duration> times;  ///< In order, whole seconds, each once.

  std::optional<chrono::seconds> next(chrono::seconds time) const {
    const auto found = std::ranges::lower_bound(times, Duration(time));
    if (found == times.end()) return std::nullopt;
    return chrono::floor<chrono::seconds>(*found);
  }
  std::int64_t count_before(chrono::seconds time) const {
    return std::ranges::lower_bound(times, Duration(time)) - times.begin();
  }
};

struct Daily {
  TimeList times;
  Bits weekdays;
  DatePattern dates{DateFields{.week_days = {weekdays}}};
  bool follows_clock = false;
};

std::string wall_clock_words(const Cron& cron) { return cron_words(cron); }
std::string wall_clock_words(const Daily& daily) {
  return times_words(daily.times.times) + " " + weekdays_words(daily.weekdays);
}

bool covers_every_hour(const auto& times) {
  for (chrono::hours hour = 0h; hour < 24h; ++hour) {
    if (times.next(hour).value_or(24h) >= hour + 1h) return false;
  }
  return true;
}

/// One that follows the clock fires whenever the clock shows a match. Any other fires once for each match: on
/// the first pass of a repeated time, and at the end of a gap for those that the gap skips.
template <class Pattern>
class WallClockRule final : public Schedule::Rule {
 public:
  explicit WallClockRule(Pattern pattern)
      : Rule({.kind = Schedule::Kind::cron, .every_hour = covers_every_hour(pattern.times)}),
        pattern_(std::move(pattern)) {}

  std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const override {
    constexpr auto largest_change = 2 * largest_offset;
    for (Instant from = instant + tick; from <= latest_instant;) {
      const Period period = timeline.zone.rules().period_at(from);
      if (from == period.begin && fires_for_gap(period)) return from;
      const std::optional<LocalTime> match = next_match(first_candidate(period, from));
      if (match && to_instant(*match, period.offset) < period.end) return to_instant(*match, period.offset);

      if (period.end - from <= largest_change) {
        from = period.end;  // The clock may go back to a match that is already behind it.
      } else if (match) {
        from = std::max(period.end, to_instant(*match, largest_change));
      } else {
        break;
      }
    }
    return std::nullopt;
  }

  std::int64_t count_between(const Timeline& timeline, Instant after, Instant to) const override {
    std::int64_t count = 0;
    for (Instant from = after + tick; from <= to;) {
      const Period period = timeline.zone.rules().period_at(from);
      LocalTime begin = first_candidate(period, from);
      if (from == period.begin && fires_for_gap(period)) {
        ++count;
        begin += tick;  // A match at the very end of the gap is the same fire.
      }
      count += count_matches(begin, to_local(std::min(period.end, to + tick), period.offset));
      from = period.end;
    }
    return count;
  }

  std::string describe() const override { return wall_clock_words(pattern_); }

 private:
  static chrono::seconds second_of_day(LocalTime time) {
    return chrono::ceil<chrono::seconds>(time_of_day(time));
  }

  /// The earliest wall-clock time that can fire in the period from `from` on.
  LocalTime first_candidate(const Period& period, Instant from) const {
    const LocalTime time = to_local(from, period.offset);
    return pattern_.follows_clock ? time : std::max(time, to_local(period.begin, period.previous_offset));
  }

  bool fires_for_gap(const Period& period) const {
    return !pattern_.follows_clock && count_matches(to_local(period.begin, period.previous_offset),
                                                    to_local(period.begin, period.offset)) > 0;
  }

  /// At or after `from`.
  std::optional<LocalTime> next_match(LocalTime from) const {
    const Date today = date_of(from);
    const std::optional<chrono::seconds> later_today = pattern_.times.next(second_of_day(from));
    const std::optional<Date> date = pattern_.dates.next(later_today ? today : today + one_day);
    if (!date) return std::nullopt;
    return *date + (*date == today ? later_today : pattern_.times.next(0s)).value_or(0s);
  }

  /// In [`from`, `to`).
  std::int64_t count_matches(LocalTime from, LocalTime to) const {
    if (from >= to) return 0;
    const auto earlier_that_day = [&](LocalTime time) {
      return pattern_.dates.contains(date_of(time)) ? pattern_.times.count_before(second_of_day(time)) : 0;
    };
    return pattern_.dates.count(date_of(from), date_of(to)) * pattern_.times.count_before(24h) -
           earlier_that_day(from) + earlier_that_day(to);
  }

  Pattern pattern_;
};

}  // namespace

RulePointer make_cron(Cron cron) { return std::make_shared<WallClockRule<Cron>>(std::move(cron)); }

RulePointer make_daily(std::vector<Duration> times_of_day, Bits weekdays) {
  std::ranges::sort(times_of_day);
  times_of_day.erase(std::unique(times_of_day.begin(), times_of_day.end()), times_of_day.end());
  Bits hours = 0;
  for (const Duration time : times_of_day) hours |= bit(time / 1h);
  return std::make_shared<WallClockRule<Daily>>(
      Daily{.times = {std::move(times_of_day)}, .weekdays = weekdays, .follows_clock = hours == below(24)});
}

}  // namespace detent::triggers
