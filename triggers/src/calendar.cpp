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

bool has_time_of_day(const Exclusions& rules) {
  return std::ranges::any_of(rules.times_of_day.all(),
                             [](const auto& range) { return range.end - range.begin < 24h; }) ||
         std::ranges::any_of(rules.crons,
                             [](const Cron& cron) { return cron.times.count_before(24h) < 24h / 1s; });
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

std::optional<Instant> Calendar::closed_until(Instant instant, const Zone& zone) const {
  using namespace triggers;
  if (std::ranges::none_of(rules_->exclusions, has_time_of_day)) return std::nullopt;
  // After this many stretches it gives the end of the last, from which a caller asks again.
  constexpr int most_stretches = 1000;
  std::optional<Instant> until;
  for (int stretches = 0; stretches < most_stretches; ++stretches) {
    const Stretch stretch = rules_->stretch_at(until.value_or(bounded(instant)), zone);
    if (!stretch.excluded) break;
    if (stretch.until > latest_instant) return std::nullopt;
    until = stretch.until;
  }
  return until;
}

bool Calendar::excludes(Instant instant, const Zone& zone) const {
  return rules_->stretch_at(triggers::bounded(instant), zone).excluded;
}

}  // namespace detent
