#pragma once

#include <detent/control.hpp>

#include <set>

#include "ledger.hpp"

namespace detent::test {

/// A schedule that is simple enough for the model to do its own arithmetic.
struct Plan {
  enum class Kind { interval, cron, one_shot, fixed_delay, follower } kind = Kind::interval;
  Duration period{};  ///< For cron, it divides a minute or an hour.
  Instant at;
  std::string followed;  ///< A task, or `*`.
  std::string outcome;
  bool has_calendar = false;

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

/// What the promises say that the store and the ledger must show. It shares no code with the engine. Every
/// check throws std::runtime_error with the promise that is broken.
class Model {
 public:
  /// Nodes that plan ahead may claim a run this long before its time, and put anything off for that long.
  static constexpr Duration longest_lead{200};
  static constexpr Duration longest_delay{400};

  static constexpr const char* all = "all";
  static constexpr const char* service = "service";

  Model(const Ledger& ledger, const Instant& now, bool plans_ahead)
      : ledger_(ledger),
        now_(now),
        lead_(plans_ahead ? longest_lead : Duration()),
        delay_(plans_ahead ? longest_delay : Duration()) {}

  /// Takes in the store's new records. After an operation, call it before telling the model of that.
  void read_records(const Control& store);
  /// Holds the store's triggers to the model's, and its records to the ledger.
  void check(const Control& store);
  /// Once every node has done all that it can: whatever is due has a reason to wait.
  void check_nothing_sticks(bool is_every_pool_full) const;

  void add_task(const Task& task) { tasks_[task.name].task = task; }
  /// A removed trigger that is not `declared` starts over.
  void define(const TriggerInfo& stored, const Plan& plan, bool declared);
  void remove(const std::string& name);
  void set_calendar(Closure closure);
  void pause(const std::string& name);
  void resume(const std::string& name);
  /// `layer` is a task's name, `service` or `all`.
  void set_hold(const std::string& layer, bool is_held);
  void redo(RunId run, int attempt) { redone_.emplace(run, attempt); }
  void cancel(const Run& run) { cancelled_.emplace(run.id, run.attempt); }
  /// The claims that the store now shows are in doubt.
  void lose_power();
  void step_clock_back(Duration by);

  /// As the store last showed it.
  std::optional<TriggerState> state(const std::string& name) const;
  const std::map<std::int64_t, Run>& records() const { return records_; }

  /// How often the store has shown that a node plans ahead.
  struct Sightings {
    int claimed_early = 0;
    int claimed_past_limit = 0;  ///< A task had more claims than slots.

    void operator+=(const Sightings& more) {
      claimed_early += more.claimed_early;
      claimed_past_limit += more.claimed_past_limit;
    }
  };
  const Sightings& sightings() const { return sightings_; }

 private:
  using Attempt = std::pair<RunId, int>;
  using Starts = std::multiset<std::string>;

  struct TaskModel {
    Task task;
    std::optional<Instant> paused_at;
  };
  struct TriggerModel {
    std::string name;
    std::string task;
    Plan plan;
    Instant phase;
    Closure closure;
    std::optional<Instant> next;  ///< The first due time that no record accounts for.
    /// After a step back, the store may go on from any time soon after this one.
    std::optional<Instant> rewound_to;
    bool is_paused = false;
    bool is_removed = true;
    std::int64_t fires = 0;
    std::set<Instant> on_record;
    std::optional<TriggerInfo> shown;

    bool has_ended() const { return !next && plan.kind != Plan::Kind::follower; }
    bool excludes(Instant time) const { return plan.has_calendar && closure.excludes(time); }
    std::optional<Instant> after(Instant time) const;
    void reach(std::optional<Instant> time);
    void go_on_from(Instant now);
  };

  void account_for(const Run& run);
  /// Each trigger that the end of `run` must start, with the rule of that run.
  Starts followers_of(const Run& run) const;
  void check_repeat(const Run& run) const;
  void check_outcome(const Run& run) const;
  void check_starts();
  void note_sightings();
  void check_trigger(TriggerModel& trigger);
  void require_none_overdue(TriggerModel& trigger) const;
  TriggerState expected_state(const TriggerModel& trigger) const;
  bool is_owed_a_repeat(const Run& run) const;

  const Ledger& ledger_;
  const Instant& now_;
  const Duration lead_;
  const Duration delay_;
  Sightings sightings_;
  Closure closure_;
  std::set<std::string> holds_;
  std::map<std::string, RunId> keys_;
  std::map<std::string, TaskModel> tasks_;
  std::map<std::string, TriggerModel> triggers_;
  std::map<std::int64_t, Run> records_;  ///< By cursor.
  std::set<std::int64_t> open_;          ///< The cursors of those that are not over.
  std::vector<std::int64_t> newly_over_;
  std::map<Attempt, const Run*> attempts_;
  std::map<Attempt, const Ledger::Entry*> starts_;
  std::set<std::pair<std::string, Instant>> fires_;
  std::set<Attempt> redone_;
  std::set<Attempt> cancelled_;
  std::set<Attempt> in_doubt_;
  Instant stepped_back_from_;
  std::int64_t stepped_back_after_ = 0;  ///< The last record made before the clock last went back.
};

}  // namespace detent::test
