#pragma once

#include <detent/records.hpp>

#include <set>

namespace detent::test {

std::string show(std::optional<Instant> time);

/// A schedule that is simple enough for the model to do its own arithmetic.
struct Plan {
  enum class Kind { interval, cron, one_shot, fixed_delay, follower } kind = Kind::interval;
  /// For cron, it divides a minute or an hour. A one-shot that has one is written with `in`.
  Duration period{};
  Instant at;
  std::string followed;  ///< A task, or `*`.
  std::string outcome;
  bool has_calendar = false;

  bool is_in() const { return kind == Kind::one_shot && period > Duration(); }
  std::string text() const;
  bool operator==(const Plan&) const = default;
};

/// The one calendar. It excludes every third minute, which leaves each plan some of its times.
struct Closure {
  int minute = 0;  ///< The first in each hour.

  std::string text() const;
  bool excludes(Instant time) const {
    return time.time_since_epoch() / std::chrono::minutes(1) % 3 == minute;
  }
};

/// One trigger's due times, and how far the records account for them.
struct TriggerModel {
  /// A clock that has gone back by no more than this may be waited for.
  static constexpr Duration waited_for = std::chrono::minutes(2);

  std::string name;
  std::string task;
  Plan plan;
  Instant phase;
  Closure closure;
  Duration start_delay{};  ///< Its part of its jitter.
  Params params;
  std::optional<Instant> next;  ///< The first due time that no record accounts for.
  /// After a step back, the store may go on from any time soon after this one.
  std::optional<Instant> rewound_to;
  std::optional<Instant> paused_at;
  std::optional<Instant> pause_ends;
  bool is_removed = true;
  bool is_dropped = false;  ///< By its declaration.
  std::int64_t fires = 0;
  std::set<Instant> on_record;
  std::map<Instant, RunId> started;  ///< The times that have started, and the run of each.
  std::set<Instant> skipped;         ///< By an operator.
  std::optional<Run> given_up;       ///< The record of a one-shot that the latest edit ended at once.
  std::vector<const Run*> records;
  bool has_been_pruned = false;
  Instant last_busy;  ///< None of its records is for a later time, or was made later.
  std::optional<TriggerInfo> shown;

  bool is_one_shot() const { return plan.kind == Plan::Kind::one_shot; }
  bool has_ended() const { return !next && plan.kind != Plan::Kind::follower; }
  bool excludes(Instant time) const { return plan.has_calendar && closure.excludes(time); }
  /// For an interval or a cron plan, also before it was added.
  bool has_time(Instant time) const { return (time - phase) % plan.period == Duration() && !excludes(time); }
  std::optional<Instant> after(Instant time) const;

  /// The store goes on at `time`. All that it may pass over are times that it has on record.
  void reach(std::optional<Instant> time);
  void require_accounted_until(Instant time);
  /// At the end of a pause or a removal.
  void go_on_from(Instant now);
};

}  // namespace detent::test
