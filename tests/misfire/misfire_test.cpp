#include "triggers/times.hpp"

#include <detent/misfire.hpp>

#include <fmt/core.h>

using namespace detent;
using namespace detent::test;
using enum MisfirePolicy;

namespace {

constexpr Instant noon = std::chrono::sys_days(2027y / 3 / 1) + 12h;

/// A trigger that was planned at noon, and by default is due then.
struct Late {
  std::string schedule;
  MisfirePolicy policy = smart;
  MisfireLimits limits;
  Duration due{};
  std::optional<Instant> end;
  std::string calendar;
  Duration jitter{};

  /// The decision at `now`. All times count from noon.
  std::string at(Duration now) const {
    const Schedule parsed = Schedule::parse(schedule);
    const Calendar excluded = Calendar::parse(calendar);
    const Timeline timeline{parsed, Zone::utc(), noon, {}, end, calendar.empty() ? nullptr : &excluded,
                            jitter};
    const MisfireDecision decision = decide_misfire(policy, limits, timeline, noon + due, noon + now);
    const auto shown = [](std::optional<Instant> time) {
      return time ? format_duration(*time - noon) : "none";
    };
    return fmt::format("{}: skip {}, run {}, next {}", to_string(decision.rule), decision.skipped,
                       shown(decision.run), shown(decision.next));
  }
};

}  // namespace

TEST_CASE("rule 1: within the grace, every time runs") {
  CHECK(Late{"every 10s"}.at(-5ms) == "grace: skip 0, run 0s, next 10s");
  CHECK(Late{"every 10s"}.at(50s) == "grace: skip 0, run 0s, next 10s");
  CHECK(Late{"every 10s"}.at(50s + 1ms) == "short-delay: skip 5, run 50s, next 1m");
  for (const MisfirePolicy policy : {fire_once, skip, fire_all}) {
    CHECK(Late{"every 10s", policy}.at(50s) == "grace: skip 0, run 0s, next 10s");
  }
}

TEST_CASE("rule 2: a last fire runs however late, as the latest missed time") {
  CHECK(Late{"at 2027-03-01 12:00"}.at(50s) == "grace: skip 0, run 0s, next none");
  CHECK(Late{"at 2027-03-01 12:00"}.at(50s + 1ms) == "last-fire: skip 0, run 0s, next none");
  CHECK(Late{"every 1m repeat 3"}.at(3min - 1ms) == "use-next: skip 3, run none, next 3m");
  CHECK(Late{"every 1m repeat 3"}.at(3min) == "last-fire: skip 3, run 3m, next none");
  CHECK(Late{"every 1m repeat 3"}.at(9000h) == "last-fire: skip 3, run 3m, next none");
}

TEST_CASE("rule 3: a short delay runs once") {
  CHECK(Late{"every 3m"}.at(2min - 1ms) == "short-delay: skip 0, run 0s, next 3m");
  CHECK(Late{"every 3m"}.at(2min) == "use-next: skip 1, run none, next 3m");
}

TEST_CASE("rules 4 and 5: a long delay runs once only if the next time is distant") {
  CHECK(Late{"@hourly"}.at(55min - 1ms) == "distant-next: skip 0, run 0s, next 1h");
  CHECK(Late{"@hourly"}.at(55min) == "use-next: skip 1, run none, next 1h");
  CHECK(Late{"@hourly"}.at(3h + 10min) == "distant-next: skip 3, run 3h, next 4h");
}

TEST_CASE("the thresholds can be set") {
  const Late late{"every 1m", smart, {1s, 10s, 30s}};
  CHECK(late.at(2s) == "short-delay: skip 0, run 0s, next 1m");
  CHECK(late.at(10s) == "distant-next: skip 0, run 0s, next 1m");
  CHECK(late.at(30s) == "use-next: skip 1, run none, next 1m");
}

TEST_CASE("the other policies") {
  CHECK(Late{"every 1m", fire_once}.at(630s) == "fire-once: skip 10, run 10m, next 11m");
  CHECK(Late{"every 1m", skip}.at(630s) == "skip: skip 11, run none, next 11m");
  CHECK(Late{"in 0s", skip}.at(630s) == "skip: skip 1, run none, next none");
  CHECK(Late{"every 1m", fire_all}.at(630s) == "fire-all: skip 0, run 0s, next 1m");
}

TEST_CASE("fire-all runs the latest missed times, up to its cap") {
  const Late late{"every 1m", fire_all, {.fire_all_cap = 3}};
  CHECK(late.at(3min - 1ms) == "fire-all: skip 0, run 0s, next 1m");
  CHECK(late.at(3min) == "fire-all: skip 1, run 1m, next 2m");
  CHECK(late.at(1h) == "fire-all: skip 58, run 58m, next 59m");
}

TEST_CASE("a misfired trigger whose end has passed is skipped under every policy") {
  for (const MisfirePolicy policy : {smart, fire_once, skip, fire_all}) {
    CHECK(Late{.schedule = "every 1m", .policy = policy, .end = noon + 5min}.at(5min + 1ms) ==
          "ended: skip 6, run none, next none");
  }
  CHECK(Late{.schedule = "every 1m", .end = noon + 5min}.at(5min) == "last-fire: skip 5, run 5m, next none");
  CHECK(Late{.schedule = "every 1m", .end = noon}.at(10s) == "grace: skip 0, run 0s, next none");
  CHECK(Late{.schedule = "every 1m", .due = 10min, .end = noon + 5min, .jitter = 10min}.at(11min) ==
        "short-delay: skip 1, run 11m, next 12m");
}

TEST_CASE("a due time that is not on the timeline is itself a missed time") {
  const Late late{.schedule = "@hourly", .due = 7min};
  CHECK(late.at(7min) == "grace: skip 0, run 7m, next 1h");
  CHECK(late.at(20min) == "distant-next: skip 0, run 7m, next 1h");
  CHECK(late.at(70min) == "distant-next: skip 1, run 1h, next 2h");
}

TEST_CASE("a fixed delay has only its due time, and no next") {
  CHECK(Late{"1m after each run delay 1h"}.at(0s) == "grace: skip 0, run 0s, next none");
  CHECK(Late{"1m after each run delay 1h"}.at(2h) == "last-fire: skip 0, run 0s, next none");
  CHECK(Late{"1m after each run", skip}.at(2h) == "skip: skip 1, run none, next none");
}

TEST_CASE("excluded times are not missed") {
  CHECK(Late{.schedule = "@hourly", .calendar = "daily 14:00-18:00"}.at(4h) ==
        "distant-next: skip 1, run 1h, next 6h");
}

TEST_CASE("a year of missed seconds is decided without a walk") {
  for (const char* text : {"every 1s", "* * * * * ?"}) {
    CHECK(Late{text}.at(365 * 24h) == "use-next: skip 31536001, run none, next 365d1s");
    CHECK(Late{text, fire_all}.at(365 * 24h) ==
          "fire-all: skip 31535001, run 364d23h43m21s, next 364d23h43m22s");
    CHECK(Late{.schedule = text, .calendar = "cron 1/2 * * * * ?"}.at(365 * 24h) ==
          "use-next: skip 4001, run none, next 365d2s");
  }
}

TEST_CASE("the manual's examples") {
  CHECK(Late{"every 10s"}.at(95s) == "short-delay: skip 9, run 1m30s, next 1m40s");
  CHECK(Late{"every 10s"}.at(1h + 5s) == "use-next: skip 361, run none, next 1h10s");
  CHECK(Late{"@hourly"}.at(3h + 57min) == "use-next: skip 4, run none, next 4h");
  CHECK(Late{"@hourly", fire_once}.at(3h + 57min) == "fire-once: skip 3, run 3h, next 4h");
}

TEST_CASE("policies are read by name") {
  for (const MisfirePolicy policy : {smart, fire_once, skip, fire_all}) {
    CHECK(parse_misfire_policy(to_string(policy)) == policy);
  }
  CHECK(parse_misfire_policy(" FIRE_ONCE ") == fire_once);
  check_refused(parse_misfire_policy, {{"fire-onse", "did you mean 'fire-once'?"}});
}
