#include "run_row.hpp"

#include <fmt/compile.h>
#include <detent/text.hpp>

#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

/// The columns that every record has, then `more`.
std::string record_columns(std::string_view more) {
  return std::string(
             "seq, first_seq, attempt, task_id, trigger_id, previous, ordinal, fire_count, scheduled_at, "
             "rule, params, nonce, ")
      .append(more);
}

}  // namespace

const Table& queued_table() {
  static const Table table("detent_queued",
                           record_columns("retried, recovered, by_hand, not_before, queued_at"),
                           Table::Rows::passing);
  return table;
}

const Table& live_table() {
  static const Table table(
      "detent_live",
      record_columns("delay, retried, recovered, by_hand, node, started_at, takeover, timeout"),
      Table::Rows::passing);
  return table;
}

const Table& past_table() {
  static const Table table(
      "detent_past", record_columns("delay, node, started_at, finished_at, status, missed, message, output"));
  return table;
}

std::string select_past(Outputs outputs) {
  const std::span columns = past_table().columns;
  return fmt::format("SELECT {}, {} FROM detent_past ", fmt::join(columns.first(columns.size() - 1), ", "),
                     outputs == Outputs::with ? "output" : "CAST(NULL AS TEXT)");
}

bool RunRow::is_due_time() const {
  // By rule, since history does not keep `by_hand`.
  return attempt == 1 && rule != rule::manual && rule != rule::backfill && rule != rule::after &&
         rule != rule::alert;
}

RunRow RunRow::read_queued(Values row) {
  RunRow run;
  read_cells(row, run.queued_cells());
  return run;
}

RunRow RunRow::read_live(Values row) {
  RunRow run;
  read_cells(row, run.live_cells());
  if (run.started) run.status = RunStatus::running;
  return run;
}

RunRow RunRow::read_past(Values row) {
  RunRow run;
  read_cells(row, run.past_cells());
  return run;
}

std::string Attempt::key() const {
  if (run.nonce == RunRow::key_of_format_1) return std::to_string(run.run_id());
  if (run.nonce != RunRow::key_of_time)
    return fmt::format(FMT_COMPILE("{:016x}-{:016x}-r{}"), store, run.nonce, run.run_id());
  const auto path = stable_hash(path_of(task->task.service, path_of(task->task.name, trigger)));
  return fmt::format(FMT_COMPILE("{:016x}-{:016x}-t{}"), store, path,
                     run.scheduled.time_since_epoch().count());
}

void Attempt::add_params(Params& params) const {
  decode_params("params", trigger_params, params);
  decode_params("params", run.params, params);
}

Run Attempt::describe(std::string_view node) const {
  Run described{.cursor = run.seq,
                .id = run.run_id(),
                .attempt = run.attempt,
                .service = task->task.service,
                .task = task->task.name,
                .trigger = trigger,
                .scheduled_time = run.scheduled,
                .started_time = run.started,
                .finished_time = run.status > RunStatus::running ? std::optional(run.finished) : std::nullopt,
                .queued_until = run.status == RunStatus::queued && run.node == 0
                                    ? std::optional(run.not_before)
                                    : std::nullopt,
                .status = run.status,
                .rule = run.rule,
                .missed = run.missed,
                .node = std::string(node),
                .message = run.message,
                .output = run.output,
                .ready_time = run.not_before,
                .key = run.has_run() || run.attempt > 1 ? key() : ""};
  add_params(described.params);
  return described;
}

}  // namespace detent::store
