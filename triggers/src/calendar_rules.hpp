#pragma once

#include "cron.hpp"

#include <detent/calendar.hpp>

#include <vector>

namespace detent {
namespace triggers {

/// A union of half-open ranges.
template <class Point>
class Ranges {
 public:
  struct Range {
    Point begin;
    Point end;
  };

  void add(Range range) {
    if (range.begin >= range.end) return;
    const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
    const auto last = std::ranges::upper_bound(ranges_, range.end, {}, &Range::begin);
    if (first != last) range = {std::min(range.begin, first->begin), std::max(range.end, (last - 1)->end)};
    ranges_.insert(ranges_.erase(first, last), range);
  }

  /// The range that holds the point, or else the first one after it.
  const Range* from(Point point) const {
    const auto found = std::ranges::upper_bound(ranges_, point, {}, &Range::end);
    return found == ranges_.end() ? nullptr : &*found;
  }

  bool contains(Point point) const {
    const Range* range = from(point);
    return range != nullptr && range->begin <= point;
  }

  /// In order, with a gap between neighbours.
  const std::vector<Range>& all() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

/// What a calendar excludes by the clock of one zone.
struct Exclusions {
  std::optional<Zone> zone;  ///< The trigger's, if none.
  Ranges<Date> dates;
  std::array<Bits, 13> annual{};  ///< The days of each month, by its number.
  Bits weekdays = 0;
  Ranges<Duration> times_of_day;
  std::vector<Cron> crons;
};

/// Whether an instant is excluded. The answer holds for all earlier than `until`, and perhaps for longer.
struct Stretch {
  bool excluded;
  Instant until;
};

}  // namespace triggers

/// A calendar and all that it builds on, flattened.
class Calendar::Rules {
 public:
  std::vector<triggers::Exclusions> exclusions;
  triggers::Ranges<triggers::Date> workdays;

  triggers::Stretch stretch_at(Instant instant, const Zone& zone) const;
};

}  // namespace detent
