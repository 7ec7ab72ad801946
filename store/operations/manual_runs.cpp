#include "manual_runs.hpp"

#include <fmt/format.h>

#include "scope.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/timing.hpp"
#include "store/model/encoding.hpp"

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
  if (latest.status == RunStatus::succeeded && if_succeeded == IfSucceeded::refuse)
    throw Conflict(
        fmt::format("run {} has succeeded; to repeat it all the same, redo it again (--again)", run));
  require_runnable(*transaction.tasks().get(latest.task_id));
  RunRow next = next_attempt(transaction, latest);
  next.by_hand = true;
  transaction.runs().queue(next);
  return next.attempt;
}

std::optional<Id> cancel(Transaction& transaction, RunId run) {
  RunRow latest = latest_attempt(transaction, run);
  if (latest.status > RunStatus::running) {
    throw Conflict(fmt::format("run {} is over ({})", run, to_string(latest.status)));
  }
  if (latest.node != 0) {
    transaction.feed().announce(Topic::cancel, latest.seq);
    transaction.effects().revocations.cancelled_records.push_back(latest.seq);
    return latest.seq;
  }
  const std::string reason = fmt::format("cancelled by {}", transaction.actor());
  end_unowned(transaction, queued_table(), {as_cancelled(transaction, std::move(latest), reason)});
  return std::nullopt;
}

bool is_still_wanted(Transaction& transaction, const Run& run) {
  const TaskPtr task = transaction.tasks().find(run.service, run.task);
  if (task->presence != Presence::present || !task->problem.empty() || task->is_retiring) return false;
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
