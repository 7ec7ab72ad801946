#include "zone_rules.hpp"

#include "scanner.hpp"

#include <date/date.h>

// Debian's ptz.h names hh_mm_ss without a namespace, which C++20 made ambiguous.
namespace Posix {
using date::hh_mm_ss;
}
#include <date/ptz.h>

namespace detent {
namespace triggers {
namespace {

constexpr chrono::years gregorian_cycle{400};
constexpr Instant table_begin = earliest_instant - gregorian_cycle;
constexpr Instant table_end = latest_instant + gregorian_cycle;
/// Where a zone that is only a POSIX rule starts to follow it.
constexpr Instant rules_begin = chrono::sys_days(chrono::year(1900) / 1 / 1);

/// Readies one of a POSIX rule's two dates for the date library, which checks no ranges and reads no negative
/// time of day, as Greenland's `M3.5.0/-1`. Such a time becomes midnight, and the difference is returned.
chrono::seconds append_rule_date(std::string& rule, std::string_view date) {
  if (Scanner in(date); in.take("M")) {
    in.number("month", 1, 12);
    in.take(".");
    in.number("week", 1, 5);
    in.take(".");
    in.number("weekday", 0, 6);
  } else {
    in.take("J");
    in.number("day of the year", 0, 365);
  }
  const std::size_t negative = date.find("/-");
  rule.append(",").append(date.substr(0, negative));
  if (negative == std::string_view::npos) return 0s;
  rule += "/0";
  Scanner in(date.substr(negative + 2));
  chrono::seconds early = chrono::hours(in.number("hour", 0, 167));
  if (in.take(":")) early += chrono::minutes(in.number("minute", 0, 59));
  in.expect_end();
  return early;
}

Posix::time_zone read_posix_zone(const std::string& rule) {
  try {
    return Posix::time_zone(rule);
  } catch (const std::runtime_error&) {
    throw InvalidInput("not a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3");
  }
}

}  // namespace
}  // namespace triggers

Zone::Rules::Rules(std::string name, const triggers::ZoneHistory& history, std::string saved)
    : name_(std::move(name)), saved_(std::move(saved)) {
  for (const triggers::OffsetChange& change : history.changes) add(change);
  if (!history.closing_rule.empty()) add_rule(history.closing_rule);
  begins_.push_back(triggers::table_end);
}

void Zone::Rules::add(const triggers::OffsetChange& change) {
  using namespace triggers;
  if (chrono::abs(change.offset) > largest_offset) throw InvalidInput("an offset is more than 24 hours");
  if (!begins_.empty() && change.at <= begins_.back()) return;
  const auto index = std::ranges::find(abbreviations_, change.abbreviation) - abbreviations_.begin();
  if (index == std::ssize(abbreviations_)) abbreviations_.push_back(change.abbreviation);
  begins_.push_back(begins_.empty() ? table_begin : change.at);
  offsets_.push_back({change.offset, static_cast<std::uint32_t>(index)});
}

void Zone::Rules::add_rule(const std::string& rule) {
  using namespace triggers;
  const std::vector<std::string_view> parts = split(rule, ",");
  const bool has_dates = parts.size() == 3;
  std::string readable(has_dates ? parts[0] : rule);
  const chrono::seconds summer_early = has_dates ? append_rule_date(readable, parts[1]) : 0s;
  const chrono::seconds winter_early = has_dates ? append_rule_date(readable, parts[2]) : 0s;
  const Posix::time_zone zone = read_posix_zone(readable);

  const Instant from = begins_.empty() ? rules_begin : std::max(begins_.back(), rules_begin);
  date::sys_info info = zone.get_info(from);
  if (begins_.empty()) add({from, info.offset, info.abbrev});
  if (!has_dates) {
    const char last = rule.back();
    if (last < '0' || last > '9') throw InvalidInput("the rule names a summer time, but not its dates");
    return;
  }

  constexpr chrono::years margin{2};
  cycle_begin_ = from + margin;
  while (info.end < *cycle_begin_ + gregorian_cycle + margin) {
    const date::sys_seconds at = info.end;
    info = zone.get_info(at);
    if (info.end <= at) throw InvalidInput("the rule's dates are too near the turn of the year");
    add({at - (info.save != 0min ? summer_early : winter_early), info.offset, info.abbrev});
  }
}

triggers::Period Zone::Rules::period_at(Instant instant) const {
  using namespace triggers;
  Duration shift{};
  if (cycle_begin_ && instant >= *cycle_begin_ + gregorian_cycle) {
    shift = (instant - *cycle_begin_) / gregorian_cycle * gregorian_cycle;
  }
  const auto end = std::upper_bound(begins_.begin() + 1, begins_.end() - 1, instant - shift);
  const auto index = static_cast<std::size_t>(end - begins_.begin()) - 1;
  const Offset& offset = offsets_[index];
  return {begins_[index] + shift, *end + shift, offset.length, offsets_[index == 0 ? 0 : index - 1].length,
          abbreviations_[offset.abbreviation]};
}

triggers::LocalTime Zone::Rules::local_time(Instant instant) const {
  return triggers::to_local(instant, period_at(instant).offset);
}

Instant Zone::Rules::resolve(triggers::LocalTime time) const {
  using namespace triggers;
  Period period = period_at(to_instant(time, largest_offset));
  while (to_instant(time, period.offset) >= period.end && period.end < table_end)
    period = period_at(period.end);
  return std::max(to_instant(time, period.offset), period.begin);
}

}  // namespace detent
