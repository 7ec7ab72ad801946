#include "complete.hpp"

#include <algorithm>
#include <ranges>

#include "admission.hpp"
#include "clock_step.hpp"
#include "followers.hpp"
#include "next_time.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

void uninstall(Transaction& transaction, const Attempt& attempt) {
  TriggerRow* row = transaction.triggers().get(attempt.run.trigger_id, TriggerTable::Details::with);
  if (row == nullptr) return;
  row->progress.state = TriggerState::uninstalled;
  row->details->change = {"uninstalled", "run " + std::to_string(attempt.run.run_id()), transaction.now()};
  transaction.effects().revocations.inactive_triggers.push_back(row->id);
  transaction.triggers().save(*row);
}

/// Queues a retry or a recovery, if one is owed.
bool queue_repeat(Transaction& transaction, const Attempt& attempt) {
  const RunRow& run = attempt.run;
  if (!is_failure(run.status) || attempt.uninstall) return false;
  const Task& task = transaction.tasks().get(run.task_id)->task;
  const bool is_recovery = run.status == RunStatus::interrupted;
  if (is_recovery ? !task.recover || run.recovered >= most_recoveries : run.retried >= task.retries)
    return false;
  RunRow probe = run;
  ++probe.attempt;
  if (judge_unstarted(transaction, probe).kind == Verdict::Kind::cancel) return false;

  RunRow next = next_attempt(transaction, run);
  next.by_hand = run.by_hand;
  next.retried = run.retried + (is_recovery ? 0 : 1);
  next.recovered = run.recovered + (is_recovery ? 1 : 0);
  if (!is_recovery)
    next.not_before = std::min(run.finished, transaction.now()) + task.backoff.before_retry(next.retried);
  transaction.runs().queue(std::move(next));
  return true;
}

bool is_fixed_delay(Transaction& transaction, Id trigger) {
  const TriggerRow* row = transaction.triggers().get(trigger);
  const auto timing = row != nullptr ? Timing::if_valid(transaction, *row) : std::nullopt;
  return timing && timing->is_fixed_delay();
}

/// A fixed delay counts from the end of its run.
void plan_after_run(Transaction& transaction, const RunRow& run) {
  if (run.rule == rule::manual || run.rule == rule::backfill) return;
  TriggerRow* row = transaction.triggers().get(run.trigger_id);
  if (row == nullptr || row->progress.next) return;
  const auto timing = Timing::if_valid(transaction, *row);
  if (!timing || !timing->is_fixed_delay()) return;
  const Instant ended = std::max(run.finished, run.scheduled);
  const bool was_clock_ahead = ended > transaction.now() + small_step_back;
  set_next(transaction, *row, *timing,
           timing->timeline(*row).after_run(was_clock_ahead ? transaction.now() : ended));
  transaction.triggers().save_progress(*row);
  transaction.feed().announce(Topic::trigger, row->id);
}

void delete_rows(Transaction& transaction, const Table& table, std::vector<Id> seqs) {
  transaction.db().for_ids("DELETE FROM " + table.name + " WHERE seq", distinct(std::move(seqs)));
}

void move_to_history(Transaction& transaction, const Table& table, std::span<Attempt* const> attempts) {
  std::vector<std::pair<Id, Attempt*>> in_order;
  in_order.reserve(attempts.size());
  for (Attempt* attempt : attempts) in_order.emplace_back(attempt->run.seq, attempt);
  if (!std::ranges::is_sorted(in_order))
    std::ranges::stable_sort(in_order);  // The fastest when nearly sorted.
  // First, so that a server deletes while the records are made ready.
  delete_rows(transaction, table, {std::from_range, std::views::keys(in_order)});
  std::vector<Value> cells;
  cells.reserve(attempts.size() * std::tuple_size_v<decltype(RunRow().past_cells())>);
  for (Attempt* attempt : std::views::values(in_order)) append_cells(cells, attempt->run.past_cells());
  transaction.db().insert(past_table(), cells);
}

}  // namespace

void end_attempts(Transaction& transaction, const Table& table, std::span<Attempt* const> attempts) {
  if (attempts.empty()) return;
  // Read first, so that nothing in the usual case waits for a server to store the history.
  Followers followers(transaction, attempts);
  move_to_history(transaction, table, attempts);

  std::vector<Id> affected;
  std::vector<Id> failures;
  std::map<Id, const std::string*> job_states;
  for (const Attempt* attempt : attempts) {
    if (attempt->may_be_fixed_delay || is_failure(attempt->run.status))
      affected.push_back(attempt->run.trigger_id);
    if (is_failure(attempt->run.status)) failures.push_back(attempt->run.seq);
    if (transaction.tasks().get(attempt->run.task_id)->is_retiring)
      transaction.effects().retiring_tasks.push_back(attempt->run.task_id);
    if (attempt->job_state) job_states[attempt->run.task_id] = &*attempt->job_state;
  }
  transaction.triggers().preload(std::move(affected));
  for (const auto& [task, state] : job_states) {
    transaction.db().query(
        "INSERT INTO detent_job_states VALUES (?1, ?2) ON CONFLICT (task_id) DO UPDATE SET state = ?2",
        {task, encode_bytes(*state)});
  }

  const std::vector<Id> cancelled = transaction.feed().cancelled_among(std::move(failures));
  bool has_uninstalled = false;
  for (const Attempt* attempt : attempts) {
    if (attempt->uninstall) uninstall(transaction, *attempt);
    has_uninstalled |= attempt->uninstall;
    if (!std::ranges::binary_search(cancelled, attempt->run.seq) && queue_repeat(transaction, *attempt))
      continue;
    if (attempt->may_be_fixed_delay) plan_after_run(transaction, attempt->run);
    followers.start_after(*attempt);
  }
  if (has_uninstalled) cancel_inactive(transaction);
}

void end_unowned(Transaction& transaction, const Table& table, std::vector<Attempt> attempts) {
  std::vector<Attempt*> pointers;
  pointers.reserve(attempts.size());
  for (Attempt& attempt : attempts)
    pointers.push_back(&transaction.effects().ended.emplace_back(std::move(attempt)));
  end_attempts(transaction, table, pointers);
}

Attempt as_cancelled(Transaction& transaction, RunRow run, std::string_view reason) {
  run.status = RunStatus::cancelled;
  run.finished = transaction.now();
  run.message = reason;
  return transaction.runs().attempt(std::move(run));
}

void release(Transaction& transaction, std::vector<RunRow> runs) {
  std::vector<Id> triggers;
  std::vector<Id> seqs;
  for (const RunRow& run : runs) {
    triggers.push_back(run.trigger_id);
    seqs.push_back(run.seq);
  }
  const std::vector<Id> unwanted = transaction.feed().cancelled_among(std::move(seqs));
  transaction.triggers().preload(std::move(triggers));

  std::vector<Id> requeued;
  std::vector<Attempt> cancelled;
  for (RunRow& run : runs) {
    const bool was_clock_ahead = run.not_before > transaction.now() + small_step_back;
    Verdict verdict = judge_unstarted(transaction, run);
    if (std::ranges::binary_search(unwanted, run.seq)) {
      verdict = {Verdict::Kind::cancel, "cancelled by an operator"};
    } else if (was_clock_ahead && run.is_due_time() && is_fixed_delay(transaction, run.trigger_id)) {
      // A fixed delay has no next time until this run ends, so it would stand still until that time came.
      verdict = {Verdict::Kind::cancel, "the clock went back before it started"};
    }
    if (verdict.kind == Verdict::Kind::cancel) {
      cancelled.push_back(as_cancelled(transaction, std::move(run), verdict.reason));
    } else {
      requeued.push_back(run.seq);
      // A due time waits for its time to come. Any other run was ready, whatever the clock now says.
      if (was_clock_ahead && !run.is_due_time()) run.not_before = transaction.now();
      transaction.runs().queue(std::move(run));
    }
  }
  delete_rows(transaction, live_table(), std::move(requeued));
  end_unowned(transaction, live_table(), std::move(cancelled));
}

void cancel_inactive(Transaction& transaction) {
  const Revocations& revocations = transaction.effects().revocations;
  std::map<Id, RunRow> queued;
  const auto collect = [&](Values row) { queued[row[0].integer()] = RunRow::read_queued(row); };
  transaction.db().for_ids(queued_table().select("WHERE task_id"), distinct(revocations.inactive_tasks),
                           collect);
  transaction.db().for_ids(queued_table().select("WHERE trigger_id"), distinct(revocations.inactive_triggers),
                           collect);

  std::vector<Attempt> cancelled;
  for (auto& [seq, run] : queued) {
    const Verdict verdict = judge_unstarted(transaction, run);
    if (verdict.kind == Verdict::Kind::cancel)
      cancelled.push_back(as_cancelled(transaction, std::move(run), verdict.reason));
  }
  end_unowned(transaction, queued_table(), std::move(cancelled));
}

RunRow next_attempt(Transaction& transaction, const RunRow& run) {
  RunRow next = transaction.runs().create(run.task_id, transaction.triggers().get(run.trigger_id),
                                          run.scheduled, run.rule);
  next.first_seq = run.run_id();
  next.attempt = run.attempt + 1;
  next.fire_count = run.fire_count;
  next.params = run.params;
  next.nonce = run.nonce;
  // A time that never started may have been backfilled since, under the key of that time.
  if (run.attempt == 1 && !run.has_run()) transaction.runs().give_own_key(next);
  next.not_before = transaction.now();
  return next;
}

}  // namespace detent::store
