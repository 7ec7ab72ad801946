#pragma once

#include "cron.hpp"
#include "spelling.hpp"

#include <detent/timeline.hpp>

#include <memory>
#include <vector>

namespace detent {

/// One kind of schedule. Of the timeline, it uses only the zone, and `anchor` and `start` for its phase:
/// bounds, calendar and jitter are the timeline's work. The instants that it is given are `bounded`.
class Schedule::Rule {
 public:
  struct Traits {
    Kind kind;
    bool finite = false;
    bool from_startup = false;
    bool every_hour = false;  ///< Of a cron schedule: it covers all 24.
  };

  explicit Rule(Traits traits) : traits_(traits) {}
  virtual ~Rule() = default;

  const Traits& traits() const { return traits_; }

  virtual std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const = 0;
  /// How many times are in (`from`, `to`], found by arithmetic.
  virtual std::int64_t count_between(const Timeline& timeline, Instant from, Instant to) const = 0;
  virtual std::string describe() const = 0;

  virtual Duration pause_between_runs() const { return {}; }
  virtual const After* after() const { return nullptr; }

 private:
  Traits traits_;
};

namespace triggers {

using RulePointer = std::shared_ptr<const Schedule::Rule>;

/// Where a repeating schedule starts, and how often it repeats.
struct Series {
  Duration delay{};
  std::optional<std::int64_t> repeats;  ///< After the first time.
  bool from_startup = false;
  bool waits = false;  ///< With no `start`, the first time is one step after the anchor.

  Schedule::Rule::Traits traits(Schedule::Kind kind) const {
    return {kind, repeats.has_value(), from_startup};
  }
  /// `start`, else `delay` after the anchor.
  Instant origin(const Timeline& timeline) const;
  /// Cuts a number of times down to those that the series has.
  std::int64_t limited(std::int64_t count) const { return repeats ? std::min(count, *repeats + 1) : count; }
  /// ", starting after 5 minutes, 4 times in all".
  std::string words() const;
};

/// A number of days or of months.
struct CalendarStep {
  std::int64_t count;
  std::string_view unit;  ///< "day", "week", "month" or "year".
};

/// The part of each day that a daily window covers. It crosses midnight if it closes before it opens.
struct DailyHours {
  Duration opens;
  Duration closes;
  Bits weekdays = every_weekday;  ///< Those on which it opens.
};

RulePointer make_cron(Cron cron);
RulePointer make_daily(std::vector<Duration> times_of_day, Bits weekdays);
RulePointer make_at(const WrittenTime& time);
RulePointer make_delayed(const Series& series);
RulePointer make_fixed_delay(Duration pause, const Series& series);
RulePointer make_interval(Duration interval, const Series& series);
RulePointer make_calendar_interval(CalendarStep step, std::optional<Duration> time_of_day,
                                   const Series& series);
RulePointer make_window(Duration interval, const DailyHours& hours, const Series& series);
RulePointer make_after(After after);

}  // namespace triggers
}  // namespace detent
