// Schedules with one time or none, and those whose times can be numbered.

#include "rule.hpp"
#include "words.hpp"
#include "zone_rules.hpp"

#include <fmt/core.h>

namespace detent::triggers {
namespace {

using Kind = Schedule::Kind;

/// A start that has passed only sets a phase, which some schedules have no use for.
Instant origin_ahead(const Series& series, const Timeline& timeline) {
  const bool starts_later = timeline.start && *timeline.start >= timeline.anchor;
  return starts_later ? bounded(*timeline.start) : bounded(timeline.anchor) + series.delay;
}

class OneTimeRule : public Schedule::Rule {
 public:
  using Rule::Rule;

  std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const final {
    const Instant time = only_time(timeline);
    return time > instant ? std::optional(time) : std::nullopt;
  }
  std::int64_t count_between(const Timeline& timeline, Instant from, Instant to) const final {
    const Instant time = only_time(timeline);
    return from < time && time <= to ? 1 : 0;
  }

 private:
  virtual Instant only_time(const Timeline& timeline) const = 0;
};

class AtRule final : public OneTimeRule {
 public:
  explicit AtRule(const WrittenTime& time) : OneTimeRule({Kind::at, true}), time_(time) {}

  std::string describe() const override {
    const std::string offset = !time_.offset         ? ""
                               : *time_.offset == 0s ? " UTC"
                                                     : " " + offset_text(*time_.offset);
    return fmt::format("once, on {} at {}{}", date_text(date_of(time_.time)),
                       clock_text(time_of_day(time_.time)), offset);
  }

 private:
  Instant only_time(const Timeline& timeline) const override { return time_.in(timeline.zone); }

  WrittenTime time_;
};

class DelayedRule final : public OneTimeRule {
 public:
  explicit DelayedRule(const Series& series)
      : OneTimeRule({Kind::interval, true, series.from_startup}), series_(series) {}

  std::string describe() const override {
    if (series_.delay == 0ms) return series_.from_startup ? "at each startup" : "once, straight away";
    const std::string delay = duration_words(series_.delay);
    return series_.from_startup ? delay + " after each startup" : "once, after " + delay;
  }

 private:
  Instant only_time(const Timeline& timeline) const override { return origin_ahead(series_, timeline); }

  Series series_;
};

class FixedDelayRule final : public OneTimeRule {
 public:
  FixedDelayRule(Duration pause, const Series& series)
      : OneTimeRule(series.traits(Kind::fixed_delay)), pause_(pause), series_(series) {}

  std::string describe() const override {
    return duration_words(pause_) + " after each run ends" + series_.words();
  }
  Duration pause_between_runs() const override { return pause_; }

 private:
  Instant only_time(const Timeline& timeline) const override { return origin_ahead(series_, timeline); }

  Duration pause_;
  Series series_;
};

class IntervalRule final : public Schedule::Rule {
 public:
  IntervalRule(Duration interval, const Series& series)
      : Rule(series.traits(Kind::interval)), interval_(interval), series_(series) {}

  std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const override {
    const Instant origin = series_.origin(timeline);
    const std::int64_t index = count_through(origin, instant);
    if (series_.repeats && index > *series_.repeats) return std::nullopt;
    return origin + index * interval_;
  }

  std::int64_t count_between(const Timeline& timeline, Instant from, Instant to) const override {
    const Instant origin = series_.origin(timeline);
    return count_through(origin, to) - count_through(origin, from);
  }

  std::string describe() const override { return every_words(duration_words(interval_)) + series_.words(); }

 private:
  std::int64_t count_through(Instant origin, Instant instant) const {
    return instant < origin ? 0 : series_.limited((instant - origin) / interval_ + 1);
  }

  Duration interval_;
  Series series_;
};

/// The endless times of a calendar interval. Each is worked out from the origin, so none drifts.
class CalendarGrid {
 public:
  CalendarGrid(CalendarStep step, std::optional<Duration> at, const Zone::Rules& zone, Instant origin,
               bool waits)
      : zone_(zone), origin_(origin), starts_at_origin_(!at && !waits) {
    const LocalTime local = zone.local_time(origin);
    first_date_ = date_of(local);
    time_of_day_ = at.value_or(time_of_day(local));
    if (step.unit == "day" || step.unit == "week") {
      days_ = chrono::days(step.count * (step.unit == "week" ? 7 : 1));
    } else {
      months_ = chrono::months(step.count * (step.unit == "year" ? 12 : 1));
    }
    if (waits || time(0) < origin) passed_ = 1;
  }

  Instant time(std::int64_t index) const {
    if (index == 0 && starts_at_origin_) return origin_;
    return zone_.resolve(date(index + passed_) + time_of_day_);
  }

  std::int64_t count_through(Instant instant) const {
    if (instant < origin_) return 0;
    // The average step leads to within a few of the answer.
    std::int64_t count = (instant - origin_) / (days_ + months_);
    while (count > 0 && time(count - 1) > instant) --count;
    while (time(count) <= instant) ++count;
    return count;
  }

 private:
  Date date(std::int64_t steps) const {
    if (days_.count() != 0) return first_date_ + steps * days_;
    const chrono::year_month_day date = chrono::year_month_day(first_date_) + steps * months_;
    return date.ok() ? Date(date) : Date(date.year() / date.month() / chrono::last);
  }

  const Zone::Rules& zone_;
  Instant origin_;
  bool starts_at_origin_;
  Date first_date_;
  Duration time_of_day_{};
  chrono::days days_{};
  chrono::months months_{};
  std::int64_t passed_ = 0;  ///< 1 if the first date has no time.
};

class CalendarIntervalRule final : public Schedule::Rule {
 public:
  CalendarIntervalRule(CalendarStep step, std::optional<Duration> at, const Series& series)
      : Rule(series.traits(Kind::calendar_interval)), step_(step), at_(at), series_(series) {}

  std::optional<Instant> next_after(const Timeline& timeline, Instant instant) const override {
    const CalendarGrid times = grid(timeline);
    const std::int64_t index = times.count_through(instant);
    if (series_.repeats && index > *series_.repeats) return std::nullopt;
    return times.time(index);
  }

  std::int64_t count_between(const Timeline& timeline, Instant from, Instant to) const override {
    const CalendarGrid times = grid(timeline);
    return series_.limited(times.count_through(to)) - series_.limited(times.count_through(from));
  }

  std::string describe() const override {
    return every_words(counted(step_.count, step_.unit)) +
           (at_ ? " at " + clock_text(*at_) : " at the same local time") + series_.words();
  }

 private:
  CalendarGrid grid(const Timeline& timeline) const {
    return {step_, at_, timeline.zone.rules(), series_.origin(timeline), series_.waits && !timeline.start};
  }

  CalendarStep step_;
  std::optional<Duration> at_;
  Series series_;
};

class AfterRule final : public Schedule::Rule {
 public:
  explicit AfterRule(After after) : Rule({Kind::after}), after_(std::move(after)) {}

  std::optional<Instant> next_after(const Timeline&, Instant) const override { return std::nullopt; }
  std::int64_t count_between(const Timeline&, Instant, Instant) const override { return 0; }
  const After* after() const override { return &after_; }

  std::string describe() const override {
    constexpr std::array verbs = {"succeeds", "fails", "finishes"};
    return fmt::format("when {}{} {}", after_.task == "*" ? "any task" : after_.task,
                       after_.service.empty() ? "" : " of " + after_.service,
                       verbs[static_cast<std::size_t>(after_.outcome)]);
  }

 private:
  After after_;
};

}  // namespace

Instant Series::origin(const Timeline& timeline) const {
  return timeline.start && !from_startup ? bounded(*timeline.start) : origin_ahead(*this, timeline);
}

std::string Series::words() const {
  std::string text;
  if (waits) {
    text = from_startup ? ", starting one period after each startup" : ", starting after one period";
  } else if (delay != 0ms) {
    text = from_startup ? ", starting " + duration_words(delay) + " after each startup"
                        : ", starting after " + duration_words(delay);
  } else if (from_startup) {
    text = ", starting at each startup";
  }
  if (repeats) text += *repeats == 0 ? ", only once" : ", " + counted(*repeats + 1, "time") + " in all";
  return text;
}

RulePointer make_at(const WrittenTime& time) { return std::make_shared<AtRule>(time); }
RulePointer make_delayed(const Series& series) { return std::make_shared<DelayedRule>(series); }
RulePointer make_after(After after) { return std::make_shared<AfterRule>(std::move(after)); }

RulePointer make_fixed_delay(Duration pause, const Series& series) {
  return std::make_shared<FixedDelayRule>(pause, series);
}

RulePointer make_interval(Duration interval, const Series& series) {
  return std::make_shared<IntervalRule>(interval, series);
}

RulePointer make_calendar_interval(CalendarStep step, std::optional<Duration> time_of_day,
                                   const Series& series) {
  return std::make_shared<CalendarIntervalRule>(step, time_of_day, series);
}

}  // namespace detent::triggers
