#pragma once

#include <detent/zone.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace detent {

/// What an `after` schedule waits for: `after backup succeeded`, `after billing/* failed`.
struct After {
  /// `failed` covers every way to fail for good: failed, timed out or interrupted, with no attempt left.
  enum class Outcome { succeeded, failed, finished };

  std::string service;  ///< Empty: the trigger's own for a named task, and every service for `*`.
  std::string task;     ///< `*` is any task.
  Outcome outcome = Outcome::succeeded;
};

/// A one-line schedule, parsed. Immutable, cheap to copy and safe to share. `Timeline` gives its times.
class Schedule {
 public:
  enum class Kind {
    cron,               ///< `0 9 * * MON-FRI`, `@daily`, `spring 0 0 9 * * 1`, `daily 09:00`
    at,                 ///< `at 2027-03-01T09:00:00Z`
    interval,           ///< `every 1m`, `every 1m delay 5m repeat 3`, `in 30m`
    calendar_interval,  ///< `every 2 weeks`, `every month`
    daily_window,       ///< `every 15m from 09:00 to 17:00 on mon-fri`
    fixed_delay,        ///< `30s after each run`, `30s after each run delay 5m`
    after,              ///< `after backup succeeded`, `after * failed`
  };

  /// Throws InvalidInput, naming the field and the cure.
  static Schedule parse(std::string_view text);

  Kind kind() const;
  /// In plain words: "at 09:00 on weekdays".
  std::string describe() const;

  /// Whether it starts over each time a scheduler starts: `@reboot`, `every 1m delay 5m from startup`.
  bool counts_from_startup() const;
  /// Whether it has a set number of times.
  bool is_finite() const;
  /// For `fixed_delay`: the pause between the end of a run and the next.
  Duration pause_between_runs() const;
  /// For `after`.
  const After& after() const;

  class Rule;
  const Rule& rule() const { return *rule_; }

 private:
  explicit Schedule(std::shared_ptr<const Rule> rule) : rule_(std::move(rule)) {}
  std::shared_ptr<const Rule> rule_;
};

}  // namespace detent
