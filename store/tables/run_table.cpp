#include "run_table.hpp"

#include <random>

namespace detent::store {
namespace {

/// Bounds the memory of an operation that queues very many runs.
constexpr std::size_t most_unwritten = 4096;

}  // namespace

RunRow RunTable::create(Id task, TriggerRow* trigger, Instant scheduled, std::string_view rule) {
  RunRow run{.seq = ++counters_.record, .task_id = task, .scheduled = scheduled, .rule = std::string(rule)};
  run.not_before = scheduled;
  if (trigger != nullptr) {
    if (trigger->problem.empty()) run.params = trigger->params;
    run.trigger_id = trigger->id;
    run.previous = std::exchange(trigger->progress.last_record, run.seq);
    run.ordinal = ++trigger->progress.records;
    run.fire_count = trigger->progress.fire_count;
    triggers_.save_progress(*trigger);
  }
  return run;
}

void RunTable::give_own_key(RunRow& run) {
  // The key also has the run's id, so one number serves a whole transaction.
  if (nonce_ == 0) {
    std::random_device random;
    nonce_ = std::uniform_int_distribution<std::int64_t>(RunRow::key_of_time + 1)(random);
  }
  run.nonce = nonce_;
}

void RunTable::queue(RunRow run) {
  run.queued_at = now_;
  feed_.announce(Topic::queued, run.seq);
  unwritten_queued_.push_back(std::move(run));
  if (unwritten_queued_.size() == most_unwritten) write();
}

void RunTable::archive(RunRow run) {
  run.finished = now_;
  unwritten_past_.push_back(&ended_.emplace_back(attempt(std::move(run))).run);
}

Attempt RunTable::attempt(RunRow run) {
  const TriggerRow* trigger = triggers_.get(run.trigger_id);
  return attempt(std::move(run), trigger);
}

Attempt RunTable::attempt(RunRow run, const TriggerRow* trigger) {
  const bool lacks_params = run.nonce == RunRow::key_of_format_1 && trigger && trigger->problem.empty();
  TaskPtr task = tasks_.get(run.task_id);
  return {std::move(run), std::move(task), trigger ? trigger->name : "", lacks_params ? trigger->params : "",
          counters_.identity};
}

void RunTable::write() {
  std::vector<Value> cells;
  for (RunRow& run : unwritten_queued_) append_cells(cells, run.queued_cells());
  if (!cells.empty()) connection_.insert(queued_table(), cells);
  cells.clear();
  for (RunRow* run : unwritten_past_) append_cells(cells, run->past_cells());
  if (!cells.empty()) connection_.insert(past_table(), cells);
  unwritten_queued_.clear();
  unwritten_past_.clear();
}

}  // namespace detent::store
