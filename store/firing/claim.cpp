#include "claim.hpp"

#include "base/utf8.hpp"
#include "complete.hpp"
#include "next_time.hpp"
#include "store/model/encoding.hpp"
#include "takeover.hpp"

namespace detent::store {
namespace {

std::string lateness(Instant due, Instant now) {
  return format_duration(std::chrono::floor<std::chrono::seconds>(now - due)) + " late";
}

class Claimer {
 public:
  Claimer(Transaction& transaction, Claimant claimant)
      : transaction_(transaction),
        node_(claimant.node),
        is_alone_(claimant.is_alone),
        horizon_(claimant.horizon),
        limits_(claimant.limits),
        occupancy_{.here = std::move(claimant.held)} {}

  Claimed claim(std::span<const Pick> picks) && {
    load(picks);
    claimed_.attempts.reserve(picks.size());
    claimed_.entries.reserve(picks.size());
    for (const Pick& pick : picks) {
      const std::size_t before = claimed_.attempts.size();
      const bool has_room = has_room_for(pick);
      pick.entry.kind == Entry::Kind::trigger ? fire(pick, has_room) : adopt(pick, has_room);
      if (claimed_.attempts.size() == before && has_room) claimed_.fruitless.push_back(pick.entry.task);
    }
    claimed_.has_written |= !claimed_.attempts.empty() || !dropped_.empty();
    store_claims();
    return std::move(claimed_);
  }

 private:
  bool has_room_for(const Pick& pick) {
    const TaskPtr& task = transaction_.tasks().get(pick.entry.task);
    if (!is_limited(*task)) return true;
    if (!claimed_.elsewhere) {
      if (!is_alone_) occupancy_.elsewhere = claims_elsewhere(transaction_, node_);
      claimed_.elsewhere = occupancy_.elsewhere;
    }
    return occupancy_.room(*task, pick.in_turn) > 0;
  }

  void load(std::span<const Pick> picks) {
    std::vector<Id> triggers;
    std::vector<Id> seqs;
    for (const Pick& pick : picks)
      (pick.entry.kind == Entry::Kind::trigger ? triggers : seqs).push_back(pick.entry.id);
    std::vector<Id> tasks;
    static const std::string select_queued = queued_table().select("WHERE seq");
    transaction_.db().for_ids(select_queued, distinct(std::move(seqs)), [&](Values row) {
      const RunRow& run = queued_[row[0].integer()] = RunRow::read_queued(row);
      triggers.push_back(run.trigger_id);
      tasks.push_back(run.task_id);
    });
    transaction_.triggers().preload(std::move(triggers));
    transaction_.tasks().preload(std::move(tasks));
  }

  /// A trigger that was valid where it was planned may be invalid here, if this machine lacks its zone.
  std::optional<Timing> timing_of(TriggerRow& row) {
    try {
      return Timing::of(transaction_, row);
    } catch (const InvalidInput& error) {
      transaction_.triggers().get(row.id, TriggerTable::Details::with)->problem = as_text(error.what());
      transaction_.triggers().save(row);
      return std::nullopt;
    }
  }

  /// For work that is past the grace while a calendar with a time of day is closed: the time to give its
  /// entry, so that a node that claims ahead asks again when the calendar opens and not before.
  std::optional<Instant> closed_until(const Timing& timing, Instant due) const {
    if (!timing.calendar || transaction_.now() - due <= limits_.grace) return std::nullopt;
    const auto opening = timing.calendar->closed_until(transaction_.now(), timing.zone);
    return opening ? std::optional(*opening + std::max(horizon_ - transaction_.now(), Duration()))
                   : std::nullopt;
  }

  void fire(const Pick& pick, bool has_room) {
    TriggerRow* row = transaction_.triggers().get(pick.entry.id);
    const auto entry = [&] {
      const bool is_wanted =
          row != nullptr && row->progress.next && is_in_force(*row, *transaction_.tasks().get(row->task_id));
      return is_wanted ? Entry{Entry::Kind::trigger, row->id, row->task_id, row->definition.priority,
                               *row->progress.next + row->start_delay}
                       : Entry{.id = pick.entry.id};
    };
    // Whether a task is still busy at a due time cannot be known ahead of it.
    const Instant due_by = has_room ? horizon_ : transaction_.now();
    const Overlap overlap = transaction_.tasks().get(pick.entry.task)->task.overlap;
    const bool must_wait = has_room ? !pick.can_start : overlap == Overlap::wait;
    Entry before = entry();
    const bool is_due = !must_wait && before.time && before.time <= due_by && before.task == pick.entry.task;
    if (const auto timing = is_due ? timing_of(*row) : std::nullopt) {
      if (const auto opening = closed_until(*timing, *before.time)) {
        before.time = opening;
        return claimed_.entries.push_back(before);
      }
      if (!advance(*row, *timing, has_room ? std::nullopt : std::optional(overlap)))
        return claimed_.waiting.push_back(before);
    }
    claimed_.entries.push_back(entry());
  }

  /// `overlap` is set if there is no room for a run. Returns false if the trigger stays due.
  bool advance(TriggerRow& row, const Timing& timing, std::optional<Overlap> overlap) {
    const Instant now = transaction_.now() - row.start_delay;
    const Instant due = row.progress.next.value_or(now);
    const Timeline timeline = timing.timeline(row);
    MisfireDecision decision = decide_misfire(timing.policy, limits_, timeline, due, now);
    if (decision.run && is_spent(transaction_, row, *decision.run)) decision.run.reset();
    if (decision.run && overlap == Overlap::replace) {
      stop_oldest(row.task_id);
      return false;
    }

    claimed_.has_written = true;
    const std::string_view rule = to_string(decision.rule);
    if (decision.rule != MisfireRule::grace) {
      ++row.progress.misfire_count;
      claimed_.misfires.push_back({transaction_.tasks().get(row.task_id), row.name, due, decision});
    }
    if (decision.skipped > 0)
      record_skip(transaction_, row, due, decision.skipped, rule, lateness(due, now), node_);
    if (decision.run && overlap == Overlap::skip) {
      record_skip(transaction_, row, *decision.run, 1, rule::overlap, "its task was still running", node_);
    }
    const bool runs = decision.run && !overlap;
    if (runs) {
      ++row.progress.fire_count;
      RunRow run = transaction_.runs().create(row.task_id, &row, *decision.run, rule);
      run.not_before += row.start_delay;
      // An operator may have set the next time back to one that has run.
      if (decision.run <= row.progress.prev) transaction_.runs().give_own_key(run);
      row.progress.prev = std::max(row.progress.prev, decision.run);
      take(std::move(run), &row, timing.is_fixed_delay());
    }
    // A one-shot that an operator has brought forward does not run at its own time as well.
    if (timing.is_one_shot() && decision.next) spend(transaction_, row, *decision.next);
    if (timing.is_fixed_delay() && runs) {
      row.progress.next.reset();
    } else {
      set_next(transaction_, row, timing,
               timing.is_fixed_delay() ? timeline.after_run(transaction_.now()) : decision.next);
    }
    transaction_.triggers().save_progress(row);
    return true;
  }

  void adopt(const Pick& pick, bool has_room) {
    Entry entry = pick.entry;
    entry.time.reset();
    const auto found = queued_.find(entry.id);
    if (found == queued_.end()) return claimed_.entries.push_back(entry);
    RunRow& run = found->second;
    const Verdict verdict = judge_unstarted(transaction_, run);
    const Overlap overlap = entry.kind == Entry::Kind::follower
                                ? transaction_.tasks().get(run.task_id)->task.overlap
                                : Overlap::wait;
    const bool must_wait = has_room ? !pick.can_start : overlap == Overlap::wait;

    if (verdict.kind == Verdict::Kind::cancel) {
      dropped_.push_back(as_cancelled(transaction_, std::move(run), verdict.reason));
    } else if (verdict.kind == Verdict::Kind::hold) {
      // It is announced again when the hold ends.
    } else if (must_wait || run.not_before > (has_room ? horizon_ : transaction_.now())) {
      entry.time = run.not_before;
    } else if (const auto opening = closed_until(run)) {
      entry.time = opening;
    } else if (!has_room && overlap == Overlap::replace) {
      stop_oldest(run.task_id);
      entry.time = run.not_before;
      return claimed_.waiting.push_back(entry);
    } else if (!has_room) {
      skip(std::move(run), "its task was still running, with overlap=\"skip\"");
    } else if (!skip_if_misfired(run)) {
      adopted_.push_back(run.seq);
      const TriggerRow* row = transaction_.triggers().get(run.trigger_id);
      take(std::move(run), row, true);
    }
    claimed_.entries.push_back(entry);
  }

  /// What an operator asked for does not wait. A retry or a follower is as late as its scheduled time.
  std::optional<Instant> closed_until(const RunRow& run) {
    const TriggerRow* row = transaction_.triggers().get(run.trigger_id);
    if (row == nullptr || row->definition.calendar.empty() || run.by_hand || run.rule == rule::backfill)
      return std::nullopt;
    const auto timing = Timing::if_valid(transaction_, *row);
    return timing ? closed_until(*timing, run.scheduled + row->start_delay) : std::nullopt;
  }

  /// A claim that was given back is as late as if it had never been made, and takes the same rules.
  bool skip_if_misfired(RunRow& run) {
    TriggerRow* row = transaction_.triggers().get(run.trigger_id);
    if (row == nullptr || !run.is_due_time()) return false;
    // Not `not_before`, which a step back of the clock moves.
    const Instant due = run.scheduled + row->start_delay;
    const Duration late = transaction_.now() - due;
    if (late <= limits_.grace) return false;
    const auto timing = timing_of(*row);
    if (!timing) return false;
    const MisfireDecision decision =
        decide_misfire(timing->policy, limits_, timing->timeline(*row), run.scheduled, run.scheduled + late);
    run.rule = to_string(decision.rule);
    if (decision.run == run.scheduled) return false;
    --row->progress.fire_count;
    transaction_.triggers().save_progress(*row);
    const std::string message = lateness(due, transaction_.now());
    skip(std::move(run), message);
    return true;
  }

  void skip(RunRow run, std::string_view message) {
    run.status = RunStatus::skipped;
    run.missed = 1;
    run.node = node_;
    run.finished = transaction_.now();
    run.message = message;
    dropped_.push_back(transaction_.runs().attempt(std::move(run)));
  }

  void take(RunRow&& run, const TriggerRow* row, bool may_be_fixed_delay) {
    run.node = node_;
    Attempt& attempt = claimed_.attempts.emplace_back(transaction_.runs().attempt(std::move(run), row));
    set_terms(attempt.run, *attempt.task);
    attempt.may_be_fixed_delay = may_be_fixed_delay;
    if (is_limited(*attempt.task)) occupancy_.here.add(*attempt.task, 1);
  }

  /// Tells the task's oldest run to stop, unless that is an alert or a backfill's. It may have been claimed
  /// in this very exchange.
  void stop_oldest(Id task) {
    std::vector<Id> seqs = transaction_.db().integers(
        "SELECT seq FROM detent_live WHERE task_id = ?1 AND rule <> ?2 AND rule <> ?3 ORDER BY seq",
        {task, rule::alert, rule::backfill});
    for (const Attempt& attempt : claimed_.attempts) {
      const RunRow& run = attempt.run;
      if (run.task_id == task && run.rule != rule::alert && run.rule != rule::backfill)
        seqs.push_back(run.seq);
    }
    const std::size_t index = replaced_[task]++;
    // Only once: an announcement has this node look again, and it would find the run still there.
    if (index < seqs.size() && !transaction_.feed().is_being_replaced(seqs[index]))
      transaction_.feed().announce(Topic::replace, seqs[index]);
  }

  void store_claims() {
    transaction_.db().for_ids("DELETE FROM detent_queued WHERE seq", distinct(std::move(adopted_)));
    end_unowned(transaction_, queued_table(), std::move(dropped_));
    if (claimed_.attempts.empty()) return;
    std::vector<Value> cells;
    std::vector<Id> tasks;
    cells.reserve(claimed_.attempts.size() * std::tuple_size_v<decltype(RunRow().live_cells())>);
    for (Attempt& attempt : claimed_.attempts) {
      append_cells(cells, attempt.run.live_cells());
      if (!tasks.empty() && tasks.back() == attempt.run.task_id) continue;
      tasks.push_back(attempt.run.task_id);
      for (const Resource& resource : resources_of(*attempt.task))
        claimed_.grants.push_back({resource.name, occupancy_.grant(resource)});
    }
    transaction_.db().insert(live_table(), cells);
    transaction_.db().for_ids(
        "SELECT task_id, state FROM detent_job_states WHERE task_id", distinct(std::move(tasks)),
        [&](Values row) { claimed_.job_states[row[0].integer()] = decode_bytes(row[1].text()); });
  }

  Transaction& transaction_;
  Id node_;
  bool is_alone_;
  Instant horizon_;
  MisfireLimits limits_;
  Occupancy occupancy_;
  Claimed claimed_;
  std::unordered_map<Id, RunRow> queued_;
  std::unordered_map<Id, std::size_t> replaced_;
  std::vector<Id> adopted_;
  std::vector<Attempt> dropped_;
};

}  // namespace

Claimed claim(Transaction& transaction, Claimant claimant, std::span<const Pick> picks) {
  return Claimer(transaction, std::move(claimant)).claim(picks);
}

void mark_started(Transaction& transaction, std::span<RunRow> runs) {
  std::vector<Value> cells;
  for (RunRow& run : runs) append_cells(cells, run.live_cells());
  if (!cells.empty()) transaction.db().overwrite(live_table(), cells);
}

}  // namespace detent::store
