#include "manual_runs.hpp"

#include <fmt/format.h>

#include "scope.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/timing.hpp"
#include "store/model/encoding.hpp"
#include "store/tables/chain.hpp"

namespace detent::store {
namespace {

RunRow latest_attempt(Transaction& transaction, RunId run) {
  std::optional<RunRow> latest;
  const auto look_in = [&](const std::string& select, RunRow (*read)(Values)) {
    // Not an OR, for which PostgreSQL would use neither index.
    for (const char* which :
         {"WHERE seq = ?1 AND first_seq = 0", "WHERE first_seq = ?1 AND first_seq <> 0"}) {
      transaction.db().query(select + which, {run}, [&](Values row) {
        if (!latest || row[0].integer() > latest->seq) latest = read(row);
      });
    }
  };
  look_in(queued_table().select(""), RunRow::read_queued);
  look_in(live_table().select(""), RunRow::read_live);
  look_in(select_past(Outputs::without), RunRow::read_past);
  if (!latest) throw NotFound(fmt::format("there is no run {}", run));
  return std::move(*latest);
}

bool has_succeeded_before(Transaction& transaction, RunId run) {
  return transaction.db()
      .integer(
          "SELECT seq FROM detent_past WHERE seq = ?1 AND status = 'succeeded' UNION ALL "
          "SELECT seq FROM detent_past WHERE first_seq = ?1 AND first_seq <> 0 AND status = 'succeeded'",
          {run})
      .has_value();
}

/// Why a redo would do work for a second time, or nothing.
std::string repetition(Transaction& transaction, const RunRow& latest) {
  const RunId id = latest.run_id();
  if (latest.status == RunStatus::succeeded || (latest.attempt > 1 && has_succeeded_before(transaction, id)))
    return fmt::format("run {} has succeeded", id);
  if (latest.has_run() || latest.rule == rule::manual) return {};
  // Several followers may be for one time.
  const TriggerRow* row = transaction.triggers().get(latest.trigger_id, TriggerTable::Details::with);
  if (row == nullptr || row->details->follows) return {};
  for (const RunRow& other : records_of(transaction, latest.trigger_id)) {
    if (other.scheduled == latest.scheduled && other.run_id() != id && other.rule != rule::manual &&
        other.has_run())
      return fmt::format("the time of run {} has been taken by run {}", id, other.run_id());
  }
  return {};
}

}  // namespace

RunId fire(Transaction& transaction, const Target& target, const Params& params) {
  validate_params("parameter", params);
  const Scope scope = resolve(transaction, target);
  if (!scope.task) throw InvalidInput("name one trigger or task");
  require_runnable(*scope.task);
  RunRow run = transaction.runs().create(scope.task->id, transaction.triggers().get(scope.trigger),
                                         transaction.now(), rule::manual);
  transaction.runs().give_own_key(run);
  run.params = overlay_params(run.params, params);
  validate_encoded_params(scope.task->task, run.params);
  run.by_hand = true;
  run.not_before = transaction.now();
  transaction.runs().queue(run);
  return run.seq;
}

int redo(Transaction& transaction, RunId run, IfSucceeded if_succeeded) {
  const RunRow latest = latest_attempt(transaction, run);
  if (latest.status <= RunStatus::running) {
    throw Conflict(fmt::format("run {} is still {}", run, to_string(latest.status)));
  }
  if (const auto cause = repetition(transaction, latest);
      !cause.empty() && if_succeeded == IfSucceeded::refuse)
    throw Conflict(cause + "; to repeat it all the same, redo it again (--again)");
  require_runnable(*transaction.tasks().get(latest.task_id));
  RunRow next = next_attempt(transaction, latest);
  // A time that was skipped or cancelled ahead is put back, and is no earlier than it would have been.
  next.by_hand = !latest.is_due_time() || latest.has_run() || latest.scheduled <= transaction.now();
  if (!next.by_hand) next.not_before = latest.scheduled;
  transaction.runs().queue(next);
  return next.attempt;
}

std::optional<Id> cancel(Transaction& transaction, RunId run) {
  RunRow latest = latest_attempt(transaction, run);
  if (latest.status > RunStatus::running) {
    throw Conflict(fmt::format("run {} is over ({})", run, to_string(latest.status)));
  }
  const bool is_claimed = latest.node != 0;
  if (is_claimed) {
    transaction.feed().announce(Topic::cancel, latest.seq);
    transaction.effects().revocations.cancelled_records.push_back(latest.seq);
    // A node that is out of touch cannot answer, so the operator's word frees the slot.
    if (!transaction.db().integer("SELECT id FROM detent_nodes WHERE id = ?1 AND awaited = 1", {latest.node}))
      return latest.seq;
  }
  const auto claim = is_claimed ? std::optional(latest.seq) : std::nullopt;
  const std::string reason = fmt::format("cancelled by {}", transaction.actor());
  end_unowned(transaction, is_claimed ? live_table() : queued_table(),
              {as_cancelled(transaction, std::move(latest), reason)});
  return claim;
}

bool is_still_wanted(Transaction& transaction, const Run& run) {
  const TaskPtr task = transaction.tasks().find(run.service, run.task);
  if (task->presence != Presence::present || !task->problem.empty() || task->is_retiring) return false;
  if (run.attempt > 1 && has_succeeded_before(transaction, run.id)) return false;
  if (run.trigger.empty() || run.rule == rule::manual) return true;
  const TriggerRow* row = transaction.triggers().get(
      transaction.db()
          .integer("SELECT id FROM detent_triggers WHERE service = ?1 AND name = ?2",
                   {run.service, run.trigger})
          .value_or(0));
  if (row == nullptr || row->presence != Presence::present) return false;
  return !is_one_shot(transaction, *row) || (!row->progress.next && row->progress.prev <= run.scheduled_time);
}

}  // namespace detent::store
