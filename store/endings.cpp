#include "endings.hpp"

#include <algorithm>

#include "base/utf8.hpp"
#include "clock_step.hpp"
#include "operate.hpp"
#include "planning.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

bool satisfies(RunStatus status, After::Outcome outcome) {
  if (status == RunStatus::succeeded) return outcome != After::Outcome::failed;
  return is_failure(status) && outcome != After::Outcome::succeeded;
}

/// The `after` triggers that some ending attempts may start.
class Followers {
 public:
  Followers(Transaction& transaction, std::span<Attempt* const> attempts) : transaction_(transaction) {
    std::vector<Id> tasks{follows_any_task};
    for (const Attempt* attempt : attempts) {
      if (tasks.back() != attempt->run.task_id) tasks.push_back(attempt->run.task_id);
    }
    std::vector<Id> triggers;
    std::vector<Id> followed;
    transaction.db().for_ids("SELECT id, follows FROM detent_triggers WHERE follows",
                             distinct(std::move(tasks)), [&](Values row) {
                               triggers.push_back(row[0].integer());
                               followed.push_back(row[1].integer());
                             });
    transaction.load_triggers(triggers, Transaction::Details::without);
    for (std::size_t index = 0; index < triggers.size(); ++index) {
      TriggerRow* row = transaction.trigger(triggers[index]);
      auto timing = Timing::if_valid(transaction, *row);
      if (timing && timing->schedule.kind() == Schedule::Kind::after) {
        by_task_.emplace(followed[index], Follower{row, std::move(*timing)});
      }
    }
  }

  void start_after(const Attempt& ended) {
    if (by_task_.empty()) return;
    const bool is_alert = ended.run.rule == rule::alert;
    for (auto [one, end] = by_task_.equal_range(ended.run.task_id); one != end; ++one) {
      start(one->second, ended, is_alert ? rule::alert : rule::after);
    }
    // An alert raises no alert, or two that fail would start each other for ever.
    if (is_alert) return;
    for (auto [one, end] = by_task_.equal_range(follows_any_task); one != end; ++one) {
      const std::string& service = one->second.timing.schedule.after().service;
      if (one->second.row->task_id != ended.run.task_id &&
          (service.empty() || service == ended.task->task.service)) {
        start(one->second, ended, rule::alert);
      }
    }
  }

 private:
  struct Follower {
    TriggerRow* row;
    Timing timing;
  };

  void start(const Follower& follower, const Attempt& ended, std::string_view rule) {
    TriggerRow& row = *follower.row;
    const Timing& timing = follower.timing;
    const Instant now = transaction_.now;
    if (!satisfies(ended.run.status, timing.schedule.after().outcome) ||
        !is_in_force(row, *transaction_.task(row.task_id)) || now < row.start || (row.end && now > row.end) ||
        (timing.calendar && timing.calendar->excludes(now, timing.zone))) {
      return;
    }
    ++row.progress.fire_count;
    row.progress.prev = now;
    RunRow run = transaction_.new_record(row.task_id, &row, now, rule);
    run.not_before = now + timing.jitter;
    run.params = encode_params({{"DETENT_AFTER_SERVICE", ended.task->task.service},
                                {"DETENT_AFTER_TASK", ended.task->task.name},
                                {"DETENT_AFTER_RUN_ID", std::to_string(ended.run.run_id())},
                                {"DETENT_AFTER_STATUS", std::string(to_string(ended.run.status))},
                                {"DETENT_AFTER_MESSAGE", ended.run.message}});
    transaction_.queue(std::move(run));
  }

  Transaction& transaction_;
  std::multimap<Id, Follower> by_task_;
};

void uninstall(Transaction& transaction, const Attempt& attempt) {
  TriggerRow* row = transaction.trigger(attempt.run.trigger_id, Transaction::Details::with);
  if (row == nullptr) return;
  row->progress.state = TriggerState::uninstalled;
  row->details->change = {"uninstalled", "run " + std::to_string(attempt.run.run_id()), transaction.now};
  transaction.recall.halted_triggers.push_back(row->id);
  transaction.save(*row);
}

/// Those of the live attempts that an operator has cancelled, in order. Their node may never have heard.
std::vector<Id> cancelled_among(Transaction& transaction, std::vector<Id> seqs) {
  std::vector<Id> cancelled;
  transaction.db_unflushed().for_ids("SELECT last_id FROM detent_changes WHERE kind = 'cancel' AND last_id",
                                     distinct(std::move(seqs)),
                                     [&](Values row) { cancelled.push_back(row[0].integer()); });
  return distinct(std::move(cancelled));
}

/// Queues a retry or a recovery, if one is owed.
bool repeat(Transaction& transaction, const Attempt& attempt) {
  const RunRow& run = attempt.run;
  if (!is_failure(run.status) || attempt.uninstall) return false;
  const Task& task = transaction.task(run.task_id)->task;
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
    next.not_before = std::min(run.finished, transaction.now) + task.backoff.before_retry(next.retried);
  transaction.queue(std::move(next));
  return true;
}

void rearm(Transaction& transaction, const RunRow& run) {
  if (run.rule == rule::manual || run.rule == rule::backfill) return;
  TriggerRow* row = transaction.trigger(run.trigger_id);
  if (row == nullptr || row->progress.next) return;
  const auto timing = Timing::if_valid(transaction, *row);
  if (!timing || !timing->is_fixed_delay()) return;
  const Instant ended = std::max(run.finished, run.scheduled);
  const bool was_clock_ahead = ended > transaction.now + small_step_back;
  set_next(transaction, *row, *timing,
           timing->timeline(*row).after_run(was_clock_ahead ? transaction.now : ended));
  transaction.save_progress(*row);
  transaction.announce(ChangeKind::trigger, row->id);
}

void delete_rows(Transaction& transaction, const Table& table, std::vector<Id> seqs) {
  transaction.db().for_ids("DELETE FROM " + std::string(table.name) + " WHERE seq",
                           distinct(std::move(seqs)));
}

void move_to_history(Transaction& transaction, const Table& table, std::span<Attempt* const> attempts) {
  std::vector<Attempt*> in_order(attempts.begin(), attempts.end());
  std::ranges::sort(in_order, {}, [](const Attempt* attempt) { return attempt->run.seq; });
  std::vector<Id> seqs;
  std::vector<Value> cells;
  seqs.reserve(attempts.size());
  cells.reserve(attempts.size() * std::tuple_size_v<decltype(RunRow().past_cells())>);
  for (Attempt* attempt : in_order) {
    seqs.push_back(attempt->run.seq);
    append_cells(cells, attempt->run.past_cells());
  }
  delete_rows(transaction, table, std::move(seqs));
  transaction.db().insert(past_table, cells);
}

}  // namespace

void end_attempts(Transaction& transaction, const Table& table, std::span<Attempt* const> attempts) {
  if (attempts.empty()) return;
  move_to_history(transaction, table, attempts);

  std::vector<Id> affected;
  std::vector<Id> failures;
  std::map<Id, const std::string*> job_states;
  for (const Attempt* attempt : attempts) {
    if (attempt->may_rearm || is_failure(attempt->run.status)) affected.push_back(attempt->run.trigger_id);
    if (is_failure(attempt->run.status)) failures.push_back(attempt->run.seq);
    if (attempt->job_state) job_states[attempt->run.task_id] = &*attempt->job_state;
  }
  transaction.load_triggers(std::move(affected), Transaction::Details::without);
  for (const auto& [task, state] : job_states) {
    transaction.db_unflushed().query(
        "INSERT INTO detent_job_states VALUES (?1, ?2) ON CONFLICT (task_id) DO UPDATE SET state = ?2",
        {task, encode_bytes(*state)});
  }

  const std::vector<Id> cancelled = cancelled_among(transaction, std::move(failures));
  Followers followers(transaction, attempts);
  bool has_uninstalled = false;
  for (const Attempt* attempt : attempts) {
    if (attempt->uninstall) uninstall(transaction, *attempt);
    has_uninstalled |= attempt->uninstall;
    if (!std::ranges::binary_search(cancelled, attempt->run.seq) && repeat(transaction, *attempt)) continue;
    if (attempt->may_rearm) rearm(transaction, attempt->run);
    followers.start_after(*attempt);
  }
  if (has_uninstalled) cancel_halted(transaction);
}

void end_elsewhere(Transaction& transaction, const Table& table, std::vector<Attempt> attempts) {
  std::vector<Attempt*> pointers;
  pointers.reserve(attempts.size());
  for (Attempt& attempt : attempts) pointers.push_back(&transaction.ended.emplace_back(std::move(attempt)));
  end_attempts(transaction, table, pointers);
}

Attempt as_cancelled(Transaction& transaction, RunRow run, std::string_view reason) {
  run.status = RunStatus::cancelled;
  run.finished = transaction.now;
  run.message = reason;
  return transaction.attempt(std::move(run));
}

void release(Transaction& transaction, std::vector<RunRow> runs) {
  std::vector<Id> triggers;
  std::vector<Id> seqs;
  for (const RunRow& run : runs) {
    triggers.push_back(run.trigger_id);
    seqs.push_back(run.seq);
  }
  const std::vector<Id> unwanted = cancelled_among(transaction, std::move(seqs));
  transaction.load_triggers(std::move(triggers), Transaction::Details::without);

  std::vector<Id> requeued;
  std::vector<Attempt> cancelled;
  for (RunRow& run : runs) {
    const Verdict verdict = std::ranges::binary_search(unwanted, run.seq)
                                ? Verdict{Verdict::Kind::cancel, "cancelled by an operator"}
                                : judge_unstarted(transaction, run);
    if (verdict.kind == Verdict::Kind::cancel) {
      cancelled.push_back(as_cancelled(transaction, std::move(run), verdict.reason));
    } else {
      requeued.push_back(run.seq);
      run.not_before = run.is_plain_fire() ? run.scheduled : std::max(run.not_before, transaction.now);
      transaction.queue(std::move(run));
    }
  }
  delete_rows(transaction, live_table, std::move(requeued));
  end_elsewhere(transaction, live_table, std::move(cancelled));
}

RunRow next_attempt(Transaction& transaction, const RunRow& run) {
  RunRow next =
      transaction.new_record(run.task_id, transaction.trigger(run.trigger_id), run.scheduled, run.rule);
  next.first_seq = run.run_id();
  next.attempt = run.attempt + 1;
  next.fire_count = run.fire_count;
  next.params = run.params;
  next.not_before = transaction.now;
  return next;
}

}  // namespace detent::store
