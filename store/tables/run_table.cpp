#include "run_table.hpp"

namespace detent::store {
namespace {

/// Bounds the memory of an operation that queues very many runs.
constexpr std::size_t most_unwritten = 4096;

}  // namespace

RunRow RunTable::create(Id task, TriggerRow* trigger, Instant scheduled, std::string_view rule) {
  RunRow run{.seq = ++counters_.record, .task_id = task, .scheduled = scheduled, .rule = std::string(rule)};
  if (trigger != nullptr) {
    run.trigger_id = trigger->id;
    run.previous = std::exchange(trigger->progress.last_record, run.seq);
    run.ordinal = ++trigger->progress.records;
    run.fire_count = trigger->progress.fire_count;
    triggers_.save_progress(*trigger);
  }
  return run;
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
  const TriggerRow* row = triggers_.get(run.trigger_id);
  TaskPtr task = tasks_.get(run.task_id);
  return {std::move(run), std::move(task), row ? row->name : "", row ? row->params : ""};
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
