#pragma once

#include <detent/timeline.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace detent {

enum class MisfirePolicy { smart, fire_once, skip, fire_all };

/// Why a due time ran or was skipped.
enum class MisfireRule {
  grace,
  last_fire,
  short_delay,
  distant_next,
  use_next,
  fire_once,
  skip,
  fire_all,
  ended,
};

/// The names that users see: `fire-once`, `short-delay`.
std::string_view to_string(MisfirePolicy policy);
std::string_view to_string(MisfireRule rule);
/// Throws InvalidInput.
MisfirePolicy parse_misfire_policy(std::string_view text);

struct MisfireLimits {
  Duration grace = std::chrono::seconds(50);
  Duration short_delay = std::chrono::minutes(2);
  Duration distant_next = std::chrono::minutes(5);
  /// `fire-all` runs this many of the latest missed times, and skips those before them.
  std::int64_t fire_all_cap = 1000;
};

struct MisfireDecision {
  MisfireRule rule = MisfireRule::grace;
  std::int64_t skipped = 0;     ///< How many times, from `due` on, do not run. It may be capped.
  std::optional<Instant> run;   ///< The time that runs now. It follows the skipped ones.
  std::optional<Instant> next;  ///< Where the trigger goes on; nothing if it has no more times.
};

/// Decides what becomes of a trigger whose stored next time is `due`. `now` may be a little before `due`,
/// and `due` need not be on the timeline: an operator may have set it. A `fixed_delay` never has a `next`:
/// it goes on with `Timeline::after_run`, once the run ends or straight after a skip.
MisfireDecision decide_misfire(MisfirePolicy policy, const MisfireLimits& limits, const Timeline& timeline,
                               Instant due, Instant now);

}  // namespace detent
