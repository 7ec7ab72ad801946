#include "calendar_rules.hpp"
#include "rule.hpp"

#include <detent/text.hpp>

namespace detent {
namespace triggers {
namespace {

/// A calendar can dodge a schedule for ever, as "no Saturdays" does "every Saturday". The search for a free
/// time gives up this long after the first excluded one, or after this many separate excluded stretches.
constexpr chrono::years search_horizon{100};
constexpr int search_steps = 600'000;

/// A timeline's times before jitter is added, up to some limit.
class Search {
 public:
  Search(const Timeline& timeline, Instant limit)
      : timeline_(timeline),
        rule_(timeline.schedule.rule()),
        before_start_(std::max(bounded(timeline.start.value_or(earliest_instant)), earliest_instant) - tick),
        limit_(std::min({limit, timeline.end.value_or(limit), latest_instant})) {}

  std::optional<Instant> next_after(Instant instant) {
    const std::optional<Instant> time = rule_.next_after(timeline_, std::max(instant, before_start_));
    return time ? first_free(*time) : std::nullopt;
  }

  /// `time`, or what takes its place if the calendar excludes it: the schedule's next time that is free, or
  /// for a fixed delay, which has no others, the end of the exclusion.
  std::optional<Instant> first_free(Instant time) {
    const Instant limit = std::min(limit_, time + search_horizon);
    for (; time <= limit && steps_ < search_steps; ++steps_) {
      if (timeline_.calendar == nullptr) return time;
      const Stretch stretch = timeline_.calendar->rules().stretch_at(time, timeline_.zone);
      if (!stretch.excluded) {
        free_until_ = stretch.until;
        return time;
      }
      time = rule_.traits().kind == Schedule::Kind::fixed_delay
                 ? stretch.until
                 : rule_.next_after(timeline_, stretch.until - tick).value_or(Instant::max());
    }
    return std::nullopt;
  }

  /// Counts by arithmetic within each free stretch, and stops after `most_stretches`.
  std::int64_t count_after(Instant instant, std::int64_t most_stretches) {
    std::int64_t count = 0;
    for (std::int64_t stretches = 0; stretches < most_stretches && instant < limit_; ++stretches) {
      const std::optional<Instant> time = next_after(instant);
      if (!time) break;
      instant = std::min(free_until_ - tick, limit_);
      count += 1 + rule_.count_between(timeline_, *time, instant);
    }
    return count;
  }

 private:
  const Timeline& timeline_;
  const Schedule::Rule& rule_;
  Instant before_start_;
  Instant limit_;
  Instant free_until_ =
      Instant::max();  ///< The calendar excludes nothing from the last time found up to here.
  int steps_ = 0;
};

Duration shift_of(const Timeline& timeline) { return std::clamp(timeline.jitter, 0ms, longest_duration); }

Instant unshifted(const Timeline& timeline, Instant instant) {
  return bounded(bounded(instant) - shift_of(timeline));
}

std::optional<Instant> shifted(const Timeline& timeline, std::optional<Instant> time) {
  if (!time || *time + shift_of(timeline) > latest_instant) return std::nullopt;
  return *time + shift_of(timeline);
}

}  // namespace
}  // namespace triggers

std::optional<Instant> Timeline::first() const {
  using namespace triggers;
  const Instant from = schedule.kind() == Schedule::Kind::at ? earliest_instant : bounded(anchor);
  return shifted(*this, Search(*this, latest_instant).next_after(from - tick));
}

std::optional<Instant> Timeline::next_after(Instant instant) const {
  using namespace triggers;
  return shifted(*this, Search(*this, latest_instant).next_after(unshifted(*this, instant)));
}

std::optional<Instant> Timeline::last_between(Instant from, Instant to) const {
  using namespace triggers;
  // A bisection: `last` is a time, and none is later than `high`.
  Instant high = unshifted(*this, to);
  std::optional<Instant> last = Search(*this, high).next_after(unshifted(*this, from));
  while (last) {
    const std::optional<Instant> next = Search(*this, high).next_after(*last);
    if (!next) break;
    const Instant middle = *next + (high - *next) / 2;
    const std::optional<Instant> later = Search(*this, high).next_after(middle);
    last = later ? later : next;
    if (!later) high = middle;
  }
  return shifted(*this, last);
}

std::int64_t Timeline::count_between(Instant from, Instant to, std::int64_t cap) const {
  using namespace triggers;
  return Search(*this, unshifted(*this, to)).count_after(unshifted(*this, from), cap);
}

std::optional<Instant> Timeline::after_run(Instant finished) const {
  using namespace triggers;
  if (schedule.kind() != Schedule::Kind::fixed_delay) return std::nullopt;
  const Instant time = bounded(finished) + schedule.pause_between_runs();
  return shifted(*this,
                 Search(*this, latest_instant).first_free(std::max(time, bounded(start.value_or(time)))));
}

Duration jitter_offset(std::string_view service, std::string_view trigger, Duration spread) {
  if (spread <= Duration::zero()) return {};
  const std::uint64_t hash = stable_hash(std::string(service).append("/").append(trigger));
  return Duration(hash % static_cast<std::uint64_t>(spread.count()));
}

}  // namespace detent
