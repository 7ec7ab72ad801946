#pragma once

#include <detent/error.hpp>
#include <detent/records.hpp>

#include <functional>
#include <memory>
#include <span>

namespace detent {

enum class LogLevel { info, warning, error };

/// Hears of loads, migrations, recoveries, clock steps, store trouble and the `log` class, from any of the
/// scheduler's threads. Runs and misfires go to listeners.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// The answer to "why did it not run?".
struct Explanation {
  struct Line {
    std::string topic;  ///< `scheduler`, `state`, `held`, `problem`, `last decision`, `waiting`, `last
                        ///< failure`, `next`
    std::string text;
  };
  std::string subject;  ///< `trigger billing/nightly`
  std::vector<Line> lines;
};

/// Everything that can be asked of a store or done to it, whether or not a scheduler is running on it.
///
/// A handle: copies share one connection. Every call is thread-safe and may be made from a job or a listener.
/// A change is one transaction, durable when the call returns, and every running scheduler obeys it within a
/// second. A call that throws InvalidInput has changed nothing.
class Control {
 public:
  enum class IfMissing { refuse, create };

  /// Opens a file or a `postgresql://` URL. Throws StoreError for a newer, foreign or damaged database.
  /// A store of an older format is read as it is. The first change migrates it, and tells `log`, or throws
  /// StoreError while a node of the older release is running. `log` must not call this store.
  explicit Control(const std::string& database, IfMissing if_missing = IfMissing::refuse, LogSink log = {});

  /// The same store, with changes credited to `actor` in place of `user@host`.
  Control as(std::string_view actor) const;
  /// The store's file or URL, with no password in it.
  const std::string& location() const;
  /// Whether opening it created it.
  bool created() const;
  Instant now() const;

  /// Adding what was added before changes nothing, so operators' edits and pauses stay. A different
  /// definition under a name in use throws Conflict. A trigger's task must exist or be in the same call.
  ChangeCount add(const Task& task);
  ChangeCount add(const Trigger& trigger);
  ChangeCount add(std::span<const Trigger> triggers, std::span<const Task> tasks = {});
  /// Adds or overwrites. A trigger keeps its counts and pause, and its next time unless its timing changed.
  ChangeCount replace(const Task& task);
  ChangeCount replace(const Trigger& trigger);
  ChangeCount replace(std::span<const Trigger> triggers, std::span<const Task> tasks = {});
  /// Adds or overwrites a calendar, and replans the triggers that use it.
  ChangeCount replace(const NamedCalendar& calendar);
  /// Throws Conflict while a trigger or another calendar uses it.
  void remove_calendar(std::string_view service, std::string_view name);
  /// Makes a service's declared set equal to this one, applying only what changed since the last time.
  ChangeCount declare(const Declaration& declaration);

  /// Gives one trigger a new schedule, planned from now. An empty `zone` keeps the trigger's. The same
  /// schedule again changes nothing, but for an `in`, which counts from now.
  ChangeCount reschedule(const Target& trigger, std::string_view schedule, std::string_view zone = {});
  /// Removes a trigger, or a task with its triggers, and cancels their runs that have not started. It throws
  /// Conflict for a task with waiting one-shots or queued runs, unless told to discard them, with records.
  Removal remove(const Target& target, IfWaiting if_waiting = IfWaiting::refuse);
  /// Holds the target, and what is added under it later. Runs under way go on. One-shots, followers and
  /// retries wait. Pausing what is paused keeps the later of the two ends.
  void pause(const Target& target, const PauseOptions& options = {});
  /// Lifts the hold at the target's own level, and no other. Given a trigger or a task, it also revives what
  /// a job has uninstalled. A name that a task shares with its trigger means the one that is paused.
  Resumption resume(const Target& target);
  /// Skips a trigger's next time, with a record, and returns that time.
  Instant skip(const Target& trigger);

  /// Queues a run of a task, or of a trigger with its parameters, paused or not. The schedule is untouched.
  RunId fire(const Target& target, const Params& params = {});
  /// Queues a new attempt of a run that is over, and returns its number.
  int redo(RunId run, IfSucceeded if_succeeded = IfSucceeded::refuse);
  /// The runs that are scheduled from `since` on and whose last attempts failed, oldest first. It leaves out
  /// those of a removed trigger, of a one-shot that has been re-armed, and of a task that can no longer run.
  std::vector<Run> failed_runs(const Target& target, Instant since) const;
  /// Redoes those, and returns them.
  std::vector<Run> redo_failed(const Target& target, Instant since);
  /// Returns true if the run had not started and never will, and false if it has been told to stop.
  bool cancel(RunId run);

  /// A trigger's times in [`from`, `to`) and in the past that have no run on record, in order. Those that
  /// an operator skipped are left out. Throws Conflict where history cannot tell, because it has been pruned
  /// or the schedule has moved.
  std::vector<Instant> missing_times(const Target& trigger, Instant from, Instant to,
                                     const BackfillOptions& options = {}) const;
  /// Queues those times, to run in order under the task's concurrency limit.
  std::vector<RunId> backfill(const Target& trigger, Instant from, Instant to,
                              const BackfillOptions& options = {});

  /// Tells the live nodes of that name to take no more work, or to take it again.
  void drain(std::string_view node, bool draining = true);
  /// Vouches that a node which is out of touch has died. Its runs become `interrupted`, and free their slots.
  void declare_dead(std::string_view node);
  /// Copies the whole store, history included, to a new or empty one: a file or a URL. Throws Conflict while
  /// a scheduler is running on either. Afterwards, run schedulers on only one of them.
  CopyCount copy_to(const std::string& database);

  /// The one trigger or task that `target` means, with its service and kind filled in. Throws NotFound.
  Target resolve(const Target& target) const;
  /// Oldest first.
  std::vector<TaskInfo> tasks(const Target& target = {}, std::int64_t skip = 0,
                              std::int64_t limit = INT64_MAX) const;
  std::vector<TriggerInfo> triggers(const TriggerQuery& query = {}) const;
  /// Throws NotFound.
  TriggerInfo trigger(std::string_view path) const;
  std::vector<Run> runs(const RunQuery& query = {}) const;
  /// From when the target's history is whole. Nothing, if none of it has been pruned.
  std::optional<Instant> history_start(const Target& target = {}) const;
  /// The holds that cover the target, widest first, and then up to 100 of the tasks and triggers within it.
  std::vector<Hold> holds(const Target& target = {}) const;
  std::vector<NamedCalendar> calendars(std::string_view service = {}) const;
  std::vector<ServiceInfo> services() const;
  /// Every live node, and the latest of each other name.
  std::vector<NodeInfo> nodes() const;
  /// Times in the answer are in `zone`.
  Explanation why(const Target& target, const Zone& zone = Zone::local()) const;

 protected:
  struct Shared;
  explicit Control(std::shared_ptr<Shared> shared);

  std::shared_ptr<Shared> shared_;
  std::string actor_;
};

}  // namespace detent
