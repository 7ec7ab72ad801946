#pragma once

#include <detent/control.hpp>

#include "ledger.hpp"
#include "trigger_model.hpp"

namespace detent::test {

/// What the promises say that the store and the ledger must show. It shares no code with the engine but the
/// hash that gives a jitter's offset. Every check throws std::runtime_error with the promise that is broken.
class Model {
 public:
  /// Nodes that plan ahead may claim a run this long before its time, and put anything off for that long.
  static constexpr Duration longest_lead{200};
  static constexpr Duration longest_delay{400};
  /// What a sweep of the history keeps.
  static constexpr Retention retention{.age = std::chrono::minutes(10), .runs_per_trigger = 2};

  static constexpr const char* all = "all";
  static constexpr const char* service = "service";

  Model(const Ledger& ledger, const Instant& now, const Duration& uptime, bool plans_ahead)
      : ledger_(ledger),
        now_(now),
        uptime_(uptime),
        lead_(plans_ahead ? longest_lead : Duration()),
        delay_(plans_ahead ? longest_delay : Duration()) {}

  /// Takes in the store's new records. After an operation, call it before telling the model of that.
  void read_records(const Control& store);
  /// Holds the store's triggers to the model's, and its records to the ledger.
  void check(const Control& store);
  /// Once every node has done all that it can: whatever is due has a reason to wait.
  void check_nothing_sticks(bool is_every_pool_full) const;

  // What has been done: model_acts.cpp.
  void put_task(const Task& task) { tasks_[task.name].task = task; }
  /// A removed trigger that is not `declared` starts over.
  void define(const TriggerInfo& stored, Plan plan, bool declared);
  /// Takes in a trigger's jitter and parameters, which leave its due times as they are.
  void retouch(const Trigger& stored);
  void remove(const std::string& name, bool is_dropped);
  void set_calendar(Closure closure);
  void pause(const std::string& name, std::optional<Instant> until);
  void resume(const std::string& name) { resume_at(name, now_); }
  /// `layer` is a task's name, `service` or `all`.
  void hold(const std::string& layer, std::optional<Instant> until);
  void lift(const std::string& layer) { lift_at(layer, now_); }
  /// Call it whenever the clock has moved.
  void lift_ended_holds(const Control& store);
  void redo(RunId run, int attempt, IfSucceeded if_succeeded);
  void cancel(const Run& run) { cancelled_.emplace(run.id, run.attempt); }
  /// The claims that the store now shows are in doubt.
  void lose_power();
  void step_clock_back(Duration by);

  // What history must know: model_history.cpp.
  /// Backfills a trigger that has an interval or a cron plan, and checks the answer.
  void backfill(Control& store, const std::string& name, Instant from, bool with_failed);
  /// After a sweep. `triggers` are the names that the store still knows.
  void check_pruning(const Control& store, const std::set<std::string>& triggers);

  /// As the store last showed it.
  std::optional<TriggerState> state(const std::string& name) const;
  const Plan& plan(const std::string& name) const { return triggers_.at(name).plan; }
  const Task& task(const std::string& name) const { return tasks_.at(name).task; }
  const std::map<std::int64_t, Run>& records() const { return records_; }

  /// How often each rare thing has happened that the stories are meant to bring about.
  using Sightings = std::map<std::string, int>;
  const Sightings& sightings() const { return sightings_; }

 private:
  using Attempt = std::pair<RunId, int>;
  using Starts = std::multiset<std::string>;

  struct TaskModel {
    Task task;
    std::optional<Instant> paused_at;
  };
  /// What a run takes from its trigger when it is made.
  struct Fixed {
    std::string edition;
    Duration start_delay{};
  };

  static void require(bool holds, const Run& run, std::string_view broken);
  bool is_follower(const Run& run) const;
  bool is_due_time(const Run& run) const;
  bool is_by_hand(const Run& run) const;

  void take_in(const Run& run, Starts& followers);
  void account_for(const Run& run);
  /// Each trigger that the end of `run` must start, with the rule of that run.
  Starts followers_of(const Run& run) const;
  void check_repeat(const Run& run) const;
  void check_outcome(const Run& run) const;
  void check_start(const Run& run, const Ledger::Entry& entry);
  void note_sightings();
  void check_trigger(TriggerModel& trigger);
  TriggerState expected_state(const TriggerModel& trigger) const;
  bool is_owed_a_repeat(const Run& run) const;

  /// Since when a pause, its own or a wider one, has kept a trigger from having due times.
  std::optional<Instant> held_since(const TriggerModel& trigger) const;
  void check_given_up(TriggerModel& trigger, bool declared) const;
  void require_none_overdue(TriggerModel& trigger) const;
  void go_on_after_pause(TriggerModel& trigger, Instant now) const;
  void resume_at(const std::string& name, Instant now);
  void lift_at(const std::string& layer, Instant now);
  bool is_covered(const std::string& task) const;

  bool is_dropped(const Run& run) const;
  const Run& last_attempt(RunId run) const;
  /// The times for which a trigger's runs have started or may yet start, each with those runs.
  std::map<Instant, std::set<RunId>> times_run(const TriggerModel& trigger) const;

  const Ledger& ledger_;
  const Instant& now_;
  const Duration& uptime_;
  const Duration lead_;
  const Duration delay_;
  Sightings sightings_;
  Closure closure_;
  std::map<std::string, std::optional<Instant>> holds_;  ///< With their ends.
  std::map<std::string, RunId> keys_;
  std::map<std::string, TaskModel> tasks_;
  std::map<std::string, TriggerModel> triggers_;
  std::map<std::int64_t, Run> records_;  ///< By cursor. The model prunes none.
  std::set<std::int64_t> open_;          ///< The cursors of those that are not over.
  std::vector<std::int64_t> newly_over_;
  std::map<std::int64_t, Duration> made_at_;  ///< The uptime at which each was made.
  std::map<RunId, Fixed> fixed_;
  std::map<Attempt, const Run*> attempts_;
  std::map<Attempt, const Ledger::Entry*> starts_;
  std::set<RunId> backfilled_;
  std::set<RunId> repeated_;  ///< Redone `again`.
  std::set<Attempt> redone_;
  std::set<Attempt> put_back_;  ///< Redos of a due time that had not come.
  std::set<Attempt> cancelled_;
  std::set<Attempt> in_doubt_;
  Instant stepped_back_from_;
  std::int64_t stepped_back_after_ = 0;  ///< The last record made before the clock last went back.
};

}  // namespace detent::test
