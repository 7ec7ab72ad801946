#pragma once

#include <detent/definitions.hpp>

#include <cstdint>

// What the store reports, and how to ask for it.

namespace detent {

using RunId = std::int64_t;

enum class TriggerState { active, paused, complete, uninstalled, removed, invalid };
enum class RunStatus { queued, running, succeeded, failed, timed_out, cancelled, interrupted, skipped };

std::string_view to_string(TriggerState state);
std::string_view to_string(RunStatus status);
/// These throw InvalidInput.
TriggerState parse_trigger_state(std::string_view text);
RunStatus parse_run_status(std::string_view text);

constexpr bool is_failure(RunStatus status) {
  return status == RunStatus::failed || status == RunStatus::timed_out || status == RunStatus::interrupted;
}

/// Which triggers an operation or a query is about. The default is all of them.
struct Target {
  enum class Kind { either, trigger, task };

  std::string service;  ///< Empty: whichever service has `name`.
  std::string name;     ///< Empty: everything in `service`.
  Kind kind = Kind::either;

  Target() = default;
  Target(std::string service, std::string name, Kind kind)
      : service(std::move(service)), name(std::move(name)), kind(kind) {}
  /// `[service/]name`, of a trigger or a task. A name that a task shares with one of its several triggers
  /// means the task, except to `remove`. An empty name is refused, so that a slip never means "all".
  Target(std::string_view path);
  Target(const std::string& path) : Target(std::string_view(path)) {}
  Target(const char* path) : Target(std::string_view(path)) {}

  static Target all() { return {}; }
  static Target whole_service(std::string service) { return {std::move(service), "", Kind::either}; }
  static Target trigger(std::string_view path);
  static Target task(std::string_view path);
};

/// Who last changed something, and how.
struct Change {
  std::string what;  ///< `added`, `changed`, `paused`, `resumed`, `removed`, `uninstalled`.
  std::string who;
  Instant when;
};

struct PauseOptions {
  std::optional<Instant> until{};  ///< When it lifts by itself.
  std::string reason{};
};

/// A pause of everything, a service, a task or a trigger.
struct Hold {
  Target target;
  std::string who;
  Instant since;
  std::optional<Instant> until;
  std::string reason;
};

struct Resumption {
  Target target;            ///< What the name turned out to mean.
  std::vector<Hold> holds;  ///< Those that remain, as `Control::holds` gives them.
};

struct TaskInfo {
  Task task;
  bool paused = false;
  bool declared = false;  ///< Whether its service's declaration owns it.
  std::string problem;    ///< Why it is invalid, or why no live node can run it.
  Change change;
  bool retiring = false;  ///< It has been dropped, and stays only until its waiting work has ended.
};

struct TriggerInfo {
  std::int64_t cursor = 0;  ///< For `TriggerQuery::after`.
  Trigger trigger;
  TriggerState state = TriggerState::active;
  Instant anchor;  ///< For a `Timeline`.
  std::optional<Instant> next_fire_time;
  std::optional<Instant> prev_fire_time;
  std::int64_t fire_count = 0;
  std::int64_t misfire_count = 0;
  std::optional<RunStatus> last_status;
  bool declared = false;
  std::string problem;  ///< Why it is invalid, or why no live node can run its task.
  Change change;
  std::optional<Instant> held_time;  ///< A paused one-shot's time, which it keeps for when it is resumed.
};

/// One attempt of a run, or one record of skipped times.
struct Run {
  std::int64_t cursor = 0;  ///< Rises with each record made. For `RunQuery::before` and `after`.
  RunId id = 0;
  int attempt = 1;
  std::string service;
  std::string task;
  std::string trigger;  ///< Empty for a task fired by hand.
  Instant scheduled_time;
  std::optional<Instant> started_time;
  std::optional<Instant> finished_time;
  std::optional<Instant> queued_until;  ///< For a run that no node has taken: it does not start before then.
  RunStatus status = RunStatus::queued;
  /// A misfire rule, or `overlap`, `veto`, `paused`, `manual`, `backfill`, `after` or `alert`.
  std::string rule;
  std::int64_t missed = 0;  ///< For `skipped`: how many times it covers, from `scheduled_time` on.
  std::string node;
  std::string message;
  std::string output;  ///< Valid UTF-8. Filled only where `RunQuery::with_output` asks.
  /// When it could first have started, which lateness counts from. Jitter, a backoff, a backfill or following
  /// another run put it after `scheduled_time`.
  Instant ready_time;
  Params params;    ///< Its trigger's and its own, as they were when the run was made.
  std::string key;  ///< Its idempotency key. Empty for a run that ended without starting.
};

struct NodeInfo {
  enum class State { alive, draining, stopped, dead };

  std::string name;
  std::string host;
  int pid = 0;
  State state = State::alive;
  Instant started;
  Instant last_seen;
  std::int64_t running = 0;

  /// A run that keeps its slot, since its node is taken for dead without proof and may still be running it.
  struct Awaited {
    RunId run = 0;
    std::string service;
    std::string task;
    Instant until;
  };
  std::vector<Awaited> awaited{};
};
std::string_view to_string(NodeInfo::State state);
NodeInfo::State parse_node_state(std::string_view text);

struct ServiceInfo {
  std::string name;
  std::string file;        ///< Empty unless a tasks.xml declares it.
  std::string load_error;  ///< Why the latest reload was refused. Empty once a good one is loaded.
  std::vector<std::string>
      problems;  ///< Live nodes' files or zones that differ, and runs that will not stop.
};

/// Results come oldest first, unless `soonest_first`.
struct TriggerQuery {
  Target target{};
  std::vector<TriggerState> states{};  ///< Empty: all.
  std::string search{};                ///< Part of the trigger's or the task's name, in any letter case.
  bool troubled = false;       ///< Only the invalid, the unrunnable and those whose latest run failed.
  bool soonest_first = false;  ///< Only those with a next time, by that time. Not with `after`.
  std::int64_t after = 0;
  std::int64_t limit = 1000;
};

/// Results come newest first, unless `after` is set.
struct RunQuery {
  Target target{};
  std::optional<RunId> id{};          ///< The attempts of one run.
  std::vector<RunStatus> statuses{};  ///< Empty: all.
  std::optional<Instant> since{};     ///< By scheduled time, inclusive.
  std::optional<Instant> until{};     ///< Exclusive.
  std::optional<std::int64_t> before{};
  std::optional<std::int64_t> after{};
  std::int64_t limit = 100;
  bool with_output = false;
  bool last_attempts = false;  ///< Leave out attempts that have been retried or redone.
};

/// What a change did to each kind of thing, counted together.
struct ChangeCount {
  std::int64_t added = 0;
  std::int64_t changed = 0;
  std::int64_t removed = 0;
  std::int64_t unchanged = 0;
};

/// What `remove` does to a task that has waiting one-shots or queued runs.
enum class IfWaiting { refuse, discard };
/// What `redo` does to a run that has succeeded.
enum class IfSucceeded { refuse, again };

struct BackfillOptions {
  bool failed = false;  ///< Also redo the runs that failed.
  /// Also run the times that an operator skipped, and those of which history cannot tell whether they ran.
  bool again = false;
};

struct Removal {
  std::int64_t triggers = 0;   ///< How many were removed.
  bool in_time = true;         ///< False if a run had begun, or a trigger had already fired its last time.
  Target target;               ///< What the name turned out to mean.
  std::int64_t cancelled = 0;  ///< How many queued runs and retries went with it.
};

/// What a copy of a store holds.
struct CopyCount {
  std::string location;  ///< Of the copy, with no password in it.
  std::int64_t tasks = 0;
  std::int64_t triggers = 0;
  std::int64_t runs = 0;
};

/// How long history stays. A live trigger's latest run always does, and failures have a count of their own.
struct Retention {
  Duration age = std::chrono::days(30);
  /// If not set: 10,000, or 100 beyond the store's newest million records.
  std::optional<std::int64_t> runs_per_trigger{};
};

}  // namespace detent
