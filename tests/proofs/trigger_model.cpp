#include "trigger_model.hpp"

#include <fmt/format.h>
#include <detent/zone.hpp>

#include <utility>

namespace detent::test {

using namespace std::chrono_literals;

std::string show(std::optional<Instant> time) { return time ? format_instant(*time, Zone::utc()) : "never"; }

std::string Plan::text() const {
  if (kind == Kind::interval) return "every " + format_duration(period);
  if (kind == Kind::one_shot)
    return period == Duration() ? "at " + show(at) : "in " + format_duration(period);
  if (kind == Kind::fixed_delay) return format_duration(period) + " after each run";
  if (kind == Kind::follower) return fmt::format("after {} {}", followed, outcome);
  return period < 1min ? fmt::format("*/{} * * * * ?", period / 1s)
                       : fmt::format("*/{} * * * *", period / 1min);
}

std::string Closure::text() const { return fmt::format("cron {}-59/3 * * * *", minute); }

std::optional<Instant> TriggerModel::after(Instant time) const {
  if (plan.kind == Plan::Kind::follower) return std::nullopt;
  if (is_one_shot()) return time < plan.at && !excludes(plan.at) ? std::optional(plan.at) : std::nullopt;
  const Instant then = time < phase ? phase : phase + ((time - phase) / plan.period + 1) * plan.period;
  return excludes(then) ? after(then) : then;
}

void TriggerModel::reach(std::optional<Instant> time) {
  if (const auto from = std::exchange(rewound_to, std::nullopt); from && time >= from) {
    // Where history has been pruned, the store cannot tell which of the times until then have run.
    auto latest = after(std::max(*from, has_been_pruned ? last_busy : *from) + waited_for);
    while (latest && on_record.contains(*latest)) latest = after(*latest);
    next = latest && time > latest ? latest : time;
    phase = std::min(phase, time.value_or(phase));
  }
  while (next && next != time && on_record.contains(*next)) next = after(*next);
  if (next != time) {
    throw std::runtime_error(fmt::format("promises 1 and 5: {} should go on at {}, and goes on at {}", name,
                                         show(next), show(time)));
  }
}

void TriggerModel::require_accounted_until(Instant time) {
  if (rewound_to || plan.kind == Plan::Kind::fixed_delay) return;
  while (next && next < time && on_record.contains(*next)) next = after(*next);
  if (next && next < time)
    throw std::runtime_error(fmt::format("promise 1: nothing accounts for {} at {}", name, show(next)));
}

void TriggerModel::go_on_from(Instant now) {
  // A time whose start is still to come is kept.
  const Instant from = now - start_delay;
  if (rewound_to) {
    rewound_to = from;
  } else if (next && next < from && !is_one_shot()) {
    next = after(from - 1ms);
  }
}

}  // namespace detent::test
