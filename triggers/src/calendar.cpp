#include "calendar_rules.hpp"
#include "zone_rules.hpp"

namespace detent {
namespace triggers {
namespace {

/// Gathers what each rule says of one time: it is excluded for as long as any rule excludes it, and otherwise
/// free until the first of them might.
template <class Time>
struct Verdict {
  bool excluded = false;
  Time until = Time::max();

  void add(bool excludes, Time holds_until) {
    if (excludes) {
      until = excluded ? std::max(until, holds_until) : holds_until;
      excluded = true;
    } else if (!excluded) {
      until = std::min(until, holds_until);
    }
  }
};

/// Whether one rule by itself excludes all time from this date on, which spares the search for a free day.
bool closed_for_good(const Exclusions& rules, const Ranges<Date>& workdays, Date date) {
  if (rules.weekdays == every_weekday && workdays.from(date - one_day) == nullptr) return true;
  if (const auto* times = rules.times_of_day.from(0h); times != nullptr && times->end - times->begin == 24h) {
    return true;
  }
  return std::ranges::any_of(rules.crons, [](const Cron& cron) {
    const DateFields& dates = cron.date_fields;
    return dates.month_days.is_all() && dates.week_days.every == every_weekday &&
           dates.months == every_month_of_year && dates.years.empty() &&
           cron.times.count_before(24h) == 24h / 1s;
  });
}

Verdict<LocalTime> judge(const Exclusions& rules, const Ranges<Date>& workdays, LocalTime time) {
  const Date date = date_of(time);
  const chrono::year_month_day parts(date);
  Verdict<LocalTime> verdict;
  verdict.add(rules.dates.contains(date) || (falls_on(rules.weekdays, date) && !workdays.contains(date)) ||
                  has(rules.annual[static_cast<unsigned>(parts.month())], static_cast<unsigned>(parts.day())),
              date + one_day);
  if (const auto* range = rules.times_of_day.from(time - date)) {
    const bool inside = range->begin <= time - date;
    verdict.add(inside, date + (inside ? range->end : range->begin));
  }
  const auto second = chrono::floor<chrono::seconds>(time - date);
  for (const Cron& cron : rules.crons) {
    if (const auto match = cron.dates.contains(date) ? cron.times.next(second) : std::nullopt) {
      verdict.add(*match == second, date + (*match == second ? cron.times.matches_until(second) : *match));
    }
  }
  return verdict;
}

}  // namespace
}  // namespace triggers

triggers::Stretch Calendar::Rules::stretch_at(Instant instant, const Zone& zone) const {
  using namespace triggers;
  Verdict<Instant> verdict{.until = latest_instant + tick};
  for (const Exclusions& rules : exclusions) {
    const Period period = rules.zone.value_or(zone).rules().period_at(instant);
    const LocalTime time = to_local(instant, period.offset);
    const Verdict<LocalTime> local = judge(rules, workdays, time);
    if (local.excluded && closed_for_good(rules, workdays, date_of(time)))
      return {true, latest_instant + tick};
    verdict.add(local.excluded, std::min(to_instant(local.until, period.offset), period.end));
  }
  return {verdict.excluded, verdict.until};
}

bool Calendar::excludes(Instant instant, const Zone& zone) const {
  return rules_->stretch_at(triggers::bounded(instant), zone).excluded;
}

}  // namespace detent
