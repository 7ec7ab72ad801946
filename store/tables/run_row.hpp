#pragma once

#include "task_table.hpp"

namespace detent::store {

/// One attempt, or one record of skipped times, in whichever table it is.
struct RunRow {
  static constexpr std::int64_t key_of_format_1 = 0;  ///< The bare run id.
  static constexpr std::int64_t key_of_time = 1;  ///< Its trigger and time, which a restore does not change.

  Id seq = 0;
  Id first_seq = 0;  ///< Of the run's first attempt, unless this is it.
  int attempt = 1;
  Id task_id = 0;
  Id trigger_id = 0;
  Id previous = 0;           ///< The trigger's record before this one.
  std::int64_t ordinal = 0;  ///< This record's place among the trigger's.
  std::int64_t fire_count = 0;
  Instant scheduled;
  std::string rule;
  std::string params;  ///< Its trigger's and its own. A run of format 1 has only its own.
  /// What its key is made of: `key_of_format_1`, `key_of_time`, or a random number.
  std::int64_t nonce = key_of_time;

  int retried = 0;
  int recovered = 0;
  bool by_hand = false;  ///< An operator asked for this attempt, so a pause does not hold it.
  Instant not_before;    ///< When it is ready to start.
  Instant queued_at;

  Id node = 0;
  // As its node has them, whatever becomes of its task meanwhile.
  std::optional<Duration> takeover;  ///< Nothing if no limit counts it.
  std::optional<Duration> timeout;
  std::optional<Instant> started;
  Instant finished;
  RunStatus status = RunStatus::queued;
  std::int64_t missed = 0;
  std::string message;
  std::string output;

  RunId run_id() const { return first_seq != 0 ? first_seq : seq; }
  /// Whether it is the first attempt at one of a trigger's own due times.
  bool is_due_time() const;

  /// Whether its job has been, or may yet be, started.
  bool has_run() const { return status != RunStatus::skipped && (status != RunStatus::cancelled || started); }

  auto record_cells() {
    return std::tie(seq, first_seq, attempt, task_id, trigger_id, previous, ordinal, fire_count, scheduled,
                    rule, params, nonce);
  }
  auto queued_cells() {
    return std::tuple_cat(record_cells(), std::tie(retried, recovered, by_hand, not_before, queued_at));
  }
  auto live_cells() {
    return std::tuple_cat(record_cells(), std::tuple(Since{not_before, scheduled}),
                          std::tie(retried, recovered, by_hand, node, started, takeover, timeout));
  }
  auto past_cells() {
    return std::tuple_cat(record_cells(), std::tuple(Since{not_before, scheduled}),
                          std::tie(node, started, finished, status, missed, message, output));
  }

  static RunRow read_queued(Values row);
  static RunRow read_live(Values row);
  static RunRow read_past(Values row);
};

/// Values of `RunRow::rule` beside the misfire rules.
namespace rule {
inline constexpr const char* manual = "manual";
inline constexpr const char* backfill = "backfill";  ///< Also what follows a backfill's run.
inline constexpr const char* after = "after";
inline constexpr const char* alert = "alert";  ///< Started by `after *`, or by something that was.
inline constexpr const char* overlap = "overlap";
inline constexpr const char* veto = "veto";
inline constexpr const char* paused = "paused";
inline constexpr const char* changed = "changed";
inline constexpr const char* removed = "removed";
inline constexpr const char* by_operator = "operator";  ///< Skipped by `skip`.
inline constexpr const char* past = "past";
inline constexpr const char* excluded = "excluded";
}  // namespace rule

// An attempt is queued with no owner, live on a node, or past.
const Table& queued_table();
const Table& live_table();
const Table& past_table();

enum class Outputs { without, with };
/// The start of a query whose rows `RunRow::read_past` reads.
std::string select_past(Outputs outputs);

/// A record with what it takes to run it or to tell of it.
struct Attempt {
  RunRow run;
  TaskPtr task;
  std::string trigger;
  std::string trigger_params;  ///< Only for a run of format 1.
  std::int64_t store = 0;      ///< The store's identity.
  /// False if its trigger is known not to be a fixed delay, so that ending it need not read the trigger.
  bool may_be_fixed_delay = true;

  // What the job asked for.
  bool uninstall = false;
  std::optional<std::string> job_state;

  std::string key() const;
  /// Adds the run's parameters, overriding.
  void add_params(Params& params) const;
  Run describe(std::string_view node) const;
};

}  // namespace detent::store
