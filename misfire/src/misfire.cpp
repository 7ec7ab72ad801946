#include <detent/error.hpp>
#include <detent/misfire.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

namespace detent {
namespace {

constexpr std::array<std::string_view, 4> policy_names = {"smart", "fire-once", "skip", "fire-all"};
constexpr std::array<std::string_view, 9> rule_names = {"grace",        "last-fire", "short-delay",
                                                        "distant-next", "use-next",  "fire-once",
                                                        "skip",         "fire-all",  "ended"};

/// Counting is arithmetic, except from one free stretch of a calendar to the next. This many take about 1 ms.
constexpr std::int64_t most_stretches = 4000;
constexpr Duration tick{1};

/// The times that a trigger has missed: `due` itself, then the timeline's up to now.
class Backlog {
 public:
  Backlog(const Timeline& timeline, Instant due, Instant now)
      : timeline_(timeline),
        due_(due),
        now_(now),
        alone_(timeline.schedule.kind() == Schedule::Kind::fixed_delay) {}

  std::optional<Instant> after(Instant instant) const {
    return alone_ ? std::nullopt : timeline_.next_after(instant);
  }

  Instant latest() const { return alone_ ? due_ : timeline_.last_between(due_, now_).value_or(due_); }

  /// The earliest of the `count` latest.
  Instant earliest_of_latest(std::int64_t count) const {
    const auto enough_after = [&](Instant instant) {
      return timeline_.count_between(instant, now_, count) >= count;
    };
    if (alone_ || !enough_after(due_)) return due_;
    Instant low = due_;
    for (Instant high = now_; high - low > tick;) {
      const Instant middle = low + (high - low) / 2;
      (enough_after(middle) ? low : high) = middle;
    }
    return low + tick;
  }

  MisfireDecision run(MisfireRule rule, Instant time) const {
    return {rule, time == due_ ? 0 : count_through(time - tick), time, after(time)};
  }

  MisfireDecision skip(MisfireRule rule) const {
    return {rule, count_through(now_), std::nullopt, after(now_)};
  }

 private:
  std::int64_t count_through(Instant instant) const {
    return alone_ ? 1 : 1 + timeline_.count_between(due_, instant, most_stretches);
  }

  const Timeline& timeline_;
  Instant due_;
  Instant now_;
  bool alone_;  ///< A fixed delay has no time but `due` until that run ends.
};

MisfireRule smart_rule(const MisfireLimits& limits, Duration late, Instant now, std::optional<Instant> next) {
  if (!next) return MisfireRule::last_fire;
  if (late < limits.short_delay) return MisfireRule::short_delay;
  if (*next - now > limits.distant_next) return MisfireRule::distant_next;
  return MisfireRule::use_next;
}

}  // namespace

std::string_view to_string(MisfirePolicy policy) { return policy_names.at(std::to_underlying(policy)); }
std::string_view to_string(MisfireRule rule) { return rule_names.at(static_cast<std::size_t>(rule)); }

MisfirePolicy parse_misfire_policy(std::string_view text) {
  std::string name = lower(trim(text));
  std::ranges::replace_if(name, [](char c) { return c == '_' || c == ' '; }, '-');
  const auto* const found = std::ranges::find(policy_names, name);
  if (found != policy_names.end()) return static_cast<MisfirePolicy>(found - policy_names.begin());
  const std::vector<std::string> known(policy_names.begin(), policy_names.end());
  throw InvalidInput("misfire policy " + excerpt(text) + " is not smart, fire-once, skip or fire-all" +
                     suggestion(name, known));
}

MisfireDecision decide_misfire(MisfirePolicy policy, const MisfireLimits& limits, const Timeline& timeline,
                               Instant due, Instant now) {
  const Backlog missed(timeline, due, now);
  const Duration late = now - due;
  if (late <= limits.grace) return missed.run(MisfireRule::grace, due);
  if (timeline.end && now - timeline.jitter > *timeline.end) return missed.skip(MisfireRule::ended);

  switch (policy) {
    case MisfirePolicy::fire_once:
      return missed.run(MisfireRule::fire_once, missed.latest());
    case MisfirePolicy::skip:
      return missed.skip(MisfireRule::skip);
    case MisfirePolicy::fire_all:
      return missed.run(MisfireRule::fire_all,
                        missed.earliest_of_latest(std::max<std::int64_t>(limits.fire_all_cap, 1)));
    case MisfirePolicy::smart:
      break;
  }
  const MisfireRule rule = smart_rule(limits, late, now, missed.after(now));
  return rule == MisfireRule::use_next ? missed.skip(rule) : missed.run(rule, missed.latest());
}

}  // namespace detent
