#pragma once

#include "run_row.hpp"
#include "trigger_table.hpp"

namespace detent::store {

/// Makes records, and writes the new ones in batches.
class RunTable {
 public:
  /// `ended` gets the records that `archive` is given.
  RunTable(Connection& connection, Counters& counters, ChangeFeed& feed, TaskTable& tasks,
           TriggerTable& triggers, std::deque<Attempt>& ended, const Instant& now)
      : connection_(connection),
        counters_(counters),
        feed_(feed),
        tasks_(tasks),
        triggers_(triggers),
        ended_(ended),
        now_(now) {}

  /// A first attempt, linked into the trigger's chain if there is one. It has the trigger's
  /// parameters and the key of its time, and is in no table yet.
  RunRow create(Id task, TriggerRow* trigger, Instant scheduled, std::string_view rule);
  /// For a run that is not the one run of its trigger at its time.
  void give_own_key(RunRow& run);
  /// Also announces it.
  void queue(RunRow run);
  /// Puts a record that never ran into history, as finished now.
  void archive(RunRow run);

  /// Loads what `run` refers to.
  Attempt attempt(RunRow run);
  Attempt attempt(RunRow run, const TriggerRow* trigger);

  void write();

 private:
  Connection& connection_;
  Counters& counters_;
  ChangeFeed& feed_;
  TaskTable& tasks_;
  TriggerTable& triggers_;
  std::deque<Attempt>& ended_;
  const Instant& now_;
  std::int64_t nonce_ = 0;
  std::vector<RunRow> unwritten_queued_;
  std::vector<RunRow*> unwritten_past_;  ///< In `ended_`.
};

}  // namespace detent::store
