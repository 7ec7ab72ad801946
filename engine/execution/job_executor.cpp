#include "job_executor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/timed_wait.hpp"
#include "engine/threads.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;

/// A due claim that has not started after this long is given back.
constexpr auto claim_patience = 250ms;
/// Claims are made far less than this ahead, so a claim further than this from its time has seen a clock
/// step.
constexpr auto clock_slack = 1s;

Instant start_time(const Execution& execution) { return execution.claim().run.not_before; }

}  // namespace

JobExecutor::JobExecutor(Setup setup) : setup_(std::move(setup)) {
  if (setup_.dry_run && setup_.is_stepped) return;
  try {
    start_threads();
  } catch (...) {
    dismiss_threads();  // Or those that did start would be waited for without end.
    throw;
  }
}

JobExecutor::~JobExecutor() { dismiss_threads(); }

void JobExecutor::start_threads() {
  for (int index = 1; index <= setup_.threads; ++index) {
    threads_.push_back(named_thread(fmt::format("detent-job-{}", index), [this] { work(); }));
  }
  launchers_.start();
  // With a manual clock, time is applied by whoever calls `tick`.
  if (setup_.clock.manual() != nullptr) return;
  threads_.push_back(named_thread("detent-timer", [this] { keep_time(); }));
}

void JobExecutor::dismiss_threads() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  work_ready_.notify_all();
  launchers_.dismiss();
  time_changed_.notify_all();
}

void JobExecutor::submit(Submission submission) {
  Queue arrivals;
  for (auto& claim : submission.claims) arrivals.push_back({std::move(claim)});
  Queue early;
  const Instant now = setup_.clock.now();
  const Clock::Steady steady = setup_.clock.steady();

  const std::scoped_lock lock(mutex_);
  for (const store::Resource& grant : submission.grants) promote(gates_.set_grant(grant));
  store::Id task = 0;
  Lane* lane = nullptr;
  while (!arrivals.empty()) {
    Held& held = arrivals.front();
    if (const store::Id next = held.execution->claim().run.task_id; next != task) {
      lane = &lanes_[task = next];
      // While a newer state waits to be stored, the store's is out of date.
      if (auto state = submission.job_states.extract(task); state && lane->unrecorded_states == 0) {
        lane->state = std::make_shared<std::string>(std::move(state.mapped()));
      }
    }
    held.lane = lane;
    ++lane->held;
    if (start_time(*held.execution) > now) {
      early.splice(early.end(), arrivals, arrivals.begin());
    } else {
      admit(arrivals, arrivals.begin(), steady);
    }
  }
  if (!early.empty()) {
    const auto by_time = [](const Held& a, const Held& b) {
      return start_time(*a.execution) < start_time(*b.execution);
    };
    early.sort(by_time);
    early_.merge(early, by_time);
    time_changed_.notify_one();
  }
  wake_threads();
}

void JobExecutor::admit(Queue& from, Queue::iterator held, Clock::Steady now) {
  held->waiting_since = now;
  Lane& lane = *held->lane;
  lane.waiting.splice(lane.waiting.end(), from, held);
  promote(lane);
}

void JobExecutor::promote(Lane& lane) {
  while (!lane.waiting.empty() && gates_.try_enter(*lane.waiting.front().execution->claim().task)) {
    Queue& ready =
        setup_.dry_run || lane.waiting.front().execution->needs_thread() ? for_pool_ : for_runners_;
    ready.splice(ready.end(), lane.waiting, lane.waiting.begin());
  }
}

void JobExecutor::promote(const std::vector<store::Id>& tasks) {
  for (const store::Id task : tasks) {
    if (const auto lane = lanes_.find(task); lane != lanes_.end()) promote(lane->second);
  }
}

// One worker at a time: each wakes the next if there is more, so that quick jobs do not rouse the whole pool.
void JobExecutor::wake_threads() {
  if (!for_pool_.empty() && busy_threads_ < setup_.threads) work_ready_.notify_one();
  if (!for_runners_.empty()) launchers_.wake();
}

bool JobExecutor::begin(Queue& from) {
  const auto held = from.begin();
  Execution& execution = *held->execution;
  const store::RunRow& run = execution.claim().run;
  const BootClock::time_point deadline = start_deadline_;
  if (is_halted_ || (deadline != BootClock::time_point::max() && BootClock::now() > deadline) ||
      (!run.by_hand && std::ranges::count(held->lane->uninstalled, run.trigger_id) != 0)) {
    give_back(from, held);
    return false;
  }
  running_.splice(running_.end(), from, held);
  if (free_slots_.empty()) free_slots_.push_back(slots_used_++);
  execution.slot = free_slots_.back();
  free_slots_.pop_back();
  const Instant now = setup_.clock.now();
  setup_.journal.note_start(*execution.slot, run.seq, now);
  execution.begin(now, held->lane->state);

  auto timeout = execution.task().timeout;
  if (!timeout && &from == &for_runners_) timeout = runner_for(execution.task()).default_timeout();
  if (timeout) {
    held->timeout = timeouts_.emplace(setup_.clock.steady() + *timeout, &*held);
    if (held->timeout == timeouts_.begin()) time_changed_.notify_one();
  }
  ++unreported_;
  note_progress();
  return true;
}

void JobExecutor::end(Queue::iterator held) {
  Execution& execution = *held->execution;
  Lane& lane = *held->lane;
  execution.end(setup_.clock.now());
  const store::Attempt& attempt = execution.claim();
  if (attempt.job_state) {
    lane.state = std::make_shared<std::string>(*attempt.job_state);
    ++lane.unrecorded_states;
  }
  if (attempt.uninstall) lane.uninstalled.push_back(attempt.run.trigger_id);
  // The journal has no room for a state, and an outcome without its state would be a lie.
  if (!attempt.job_state && attempt.run.started) {
    setup_.journal.note_end(execution.slot.value_or(0), attempt.run.status, attempt.run.finished,
                            attempt.uninstall);
  }
  if (held->timeout) timeouts_.erase(*held->timeout);
  if (!held->is_reported) --unreported_;
  promote(gates_.leave(*attempt.task));
  harvest_.finished.push_back(std::move(held->execution));
  running_.erase(held);
  note_progress();
  job_ended_.notify_all();
}

void JobExecutor::give_back(Queue& from, Queue::iterator held, std::string_view cancel_because) {
  Lane& lane = *held->lane;
  store::Attempt& attempt = held->execution->claim();
  store::RunRow& run = attempt.run;
  const store::Id task = run.task_id;
  if (!cancel_because.empty()) {
    run.status = RunStatus::cancelled;
    run.finished = setup_.clock.now();
    run.message = cancel_because;
  }
  (cancel_because.empty() ? harvest_.given_back : harvest_.finished).push_back(std::move(held->execution));
  from.erase(held);
  if (&from == &for_pool_ || &from == &for_runners_) promote(gates_.leave(*attempt.task));
  if (cancel_because.empty()) forget(task, lane);
  note_progress();
}

void JobExecutor::forget(store::Id task, Lane& lane) {
  if (--lane.held == 0) lanes_.erase(task);
}

void JobExecutor::note_progress() {
  if (!std::exchange(has_told_progress_, true)) setup_.on_progress();
}

void JobExecutor::work() {
  wake_promptly();
  std::unique_lock lock(mutex_);
  while (true) {
    work_ready_.wait(lock, [&] { return closing_ || !for_pool_.empty(); });
    if (closing_) return;
    run_on_this_thread(lock);
  }
}

void JobExecutor::run_on_this_thread(std::unique_lock<std::mutex>& lock) {
  const auto held = for_pool_.begin();
  if (!begin(for_pool_)) return wake_threads();
  ++busy_threads_;
  wake_threads();
  Execution& execution = *held->execution;
  lock.unlock();
  if (setup_.listeners.before_start(execution) && !setup_.dry_run) {
    const Callbacks::Scope scope(setup_.listeners.callbacks, Callbacks::Kind::run);
    setup_.classes.run(execution);
  }
  execution.wrap_up();
  lock.lock();
  --busy_threads_;
  end(held);
  if (!for_runners_.empty()) launchers_.wake();
}

Launchers::Launch JobExecutor::take_launch() {
  const auto held = for_runners_.begin();
  const bool has_begun = begin(for_runners_);
  wake_threads();
  if (!has_begun) return nullptr;
  return [this, held] { launch(held); };
}

void JobExecutor::launch(Queue::iterator held) {
  Execution& execution = *held->execution;
  const auto done = [this, held, &execution] {
    execution.wrap_up();
    const std::scoped_lock lock(mutex_);
    end(held);
    wake_threads();
  };
  try {
    if (setup_.listeners.before_start(execution)) {
      runner_for(execution.task()).start(execution, done);
    } else {
      done();
    }
  } catch (...) {
    execution.fail(current_error());
    done();
  }
}

Runner& JobExecutor::runner_for(const Task& task) const {
  return task.http.urls.empty() || setup_.http == nullptr ? setup_.commands : *setup_.http;
}

void JobExecutor::keep_time() {
  wake_promptly();
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (auto overdue = apply_time(); !overdue.empty()) {
      lock.unlock();
      request_stops(overdue);
      lock.lock();
      continue;
    }
    std::chrono::nanoseconds wait = 1h;
    if (!early_.empty())
      wait = std::min<std::chrono::nanoseconds>(clock_slack,
                                                start_time(*early_.front().execution) - setup_.clock.wall());
    if (!timeouts_.empty()) wait = std::min(wait, timeouts_.begin()->first - setup_.clock.steady());
    wait_until(time_changed_, lock, deadline_in(wait));
  }
}

std::vector<std::stop_source> JobExecutor::apply_time() {
  const Instant now = setup_.clock.now();
  const Clock::Steady steady = setup_.clock.steady();
  while (!early_.empty()) {
    const Instant time = start_time(*early_.front().execution);
    if (std::chrono::abs(now - time) > clock_slack) {
      give_back(early_, early_.begin());
    } else if (time <= now) {
      admit(early_, early_.begin(), steady);
    } else {
      break;
    }
  }
  wake_threads();

  std::vector<std::stop_source> overdue;
  while (!timeouts_.empty() && timeouts_.begin()->first <= steady) {
    Held& held = *timeouts_.begin()->second;
    const Task& task = held.execution->task();
    const auto timeout = task.timeout ? task.timeout : runner_for(task).default_timeout();
    overdue.push_back(held.execution->stop_as(RunStatus::timed_out,
                                              "timed out after " + format_duration(timeout.value_or(0ms))));
    held.timeout.reset();
    timeouts_.erase(timeouts_.begin());
  }
  return overdue;
}

JobExecutor::Harvest JobExecutor::harvest() {
  const std::scoped_lock lock(mutex_);
  if (const Clock::Steady now = setup_.clock.steady(); now >= next_stale_check_) {
    next_stale_check_ = now + claim_patience / 4;
    // A task's waiting claims go back together, so that none overtakes another.
    std::vector<store::Id> stuck;
    const auto look_at = [&](const Queue& queue) {
      for (const Held& held : queue) {
        if (now - held.waiting_since > claim_patience) stuck.push_back(held.execution->claim().run.task_id);
      }
    };
    for (const auto& [task, lane] : lanes_) look_at(lane.waiting);
    look_at(for_pool_);
    look_at(for_runners_);
    stuck = store::distinct(std::move(stuck));
    const auto is_stuck = [&](const store::RunRow& run) {
      return std::ranges::binary_search(stuck, run.task_id);
    };
    if (!stuck.empty()) withdraw_locked(is_stuck, {});
  }
  has_told_progress_ = false;
  harvest_.has_new_starts = unreported_ > 0;
  harvest_.unlaunched = for_runners_.size();
  return std::exchange(harvest_, {});
}

std::vector<store::RunRow> JobExecutor::new_starts() {
  const std::scoped_lock lock(mutex_);
  std::vector<store::RunRow> runs;
  for (auto held = running_.rbegin(); unreported_ > 0; ++held, --unreported_) {
    held->is_reported = true;
    runs.push_back(held->execution->claim().run);
  }
  return runs;
}

void JobExecutor::recorded(const Executions& finished) {
  const std::scoped_lock lock(mutex_);
  for (const auto& execution : finished) {
    const store::Attempt& attempt = execution->claim();
    Lane& lane = lanes_.at(attempt.run.task_id);
    if (execution->slot) free_slots_.push_back(*execution->slot);
    if (attempt.job_state) --lane.unrecorded_states;
    if (attempt.uninstall) std::erase(lane.uninstalled, attempt.run.trigger_id);
    forget(attempt.run.task_id, lane);
  }
}

std::vector<store::Id> JobExecutor::withdraw(const Selector& selector, std::string_view cancel_because) {
  const std::scoped_lock lock(mutex_);
  return withdraw_locked(selector, cancel_because);
}

std::vector<store::Id> JobExecutor::withdraw_locked(const Selector& selector,
                                                    std::string_view cancel_because) {
  std::vector<store::Id> seqs;
  const auto withdraw_from = [&](Queue& queue) {
    // Chosen first, since giving back the last claim of a task takes its lane, and its queue, with it.
    std::vector<Queue::iterator> chosen;
    for (auto held = queue.begin(); held != queue.end(); ++held) {
      if (selector(held->execution->claim().run)) chosen.push_back(held);
    }
    for (const auto held : chosen) {
      seqs.push_back(held->execution->claim().run.seq);
      give_back(queue, held, cancel_because);
    }
  };
  // Those that wait go first, so that none is promoted into the place of one that is withdrawn.
  for (auto lane = lanes_.begin(); lane != lanes_.end();) withdraw_from((lane++)->second.waiting);
  withdraw_from(early_);
  withdraw_from(for_pool_);
  withdraw_from(for_runners_);
  wake_threads();
  return seqs;
}

std::vector<store::Id> JobExecutor::disown(const Selector& selector) {
  const std::scoped_lock lock(mutex_);
  std::vector<store::Id> seqs;
  for (const Held& held : running_) {
    store::RunRow& run = held.execution->claim().run;
    seqs.push_back(run.seq);
    if (selector(run)) run.node = 0;
  }
  return seqs;
}

void JobExecutor::stop(const Selector& selector, RunStatus status, const std::string& message) {
  std::vector<std::stop_source> sources;
  {
    const std::scoped_lock lock(mutex_);
    for (Held& held : running_) {
      if (selector(held.execution->claim().run)) sources.push_back(held.execution->stop_as(status, message));
    }
  }
  request_stops(sources);
}

void JobExecutor::request_stops(std::span<std::stop_source> sources) const {
  // A job's stop callback is part of the job, which cannot end before it.
  const Callbacks::Scope scope(setup_.listeners.callbacks, Callbacks::Kind::run);
  for (std::stop_source& source : sources) source.request_stop();
}

void JobExecutor::tick() {
  std::unique_lock lock(mutex_);
  auto overdue = apply_time();
  lock.unlock();
  request_stops(overdue);
}

void JobExecutor::wait_until_quiet() {
  tick();
  std::unique_lock lock(mutex_);
  while (true) {
    // A dry run needs no thread.
    while (threads_.empty() && !for_pool_.empty()) run_on_this_thread(lock);
    const bool can_start = !for_runners_.empty() || (!for_pool_.empty() && busy_threads_ < setup_.threads);
    if (!can_start && running_.size() <= setup_.clock.manual()->sleepers().count) return;
    wait_until(job_ended_, lock, deadline_in(200us));
  }
}

bool JobExecutor::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return early_.empty() && for_pool_.empty() && for_runners_.empty() && running_.empty();
}

std::optional<Instant> JobExecutor::next_start() const {
  const std::scoped_lock lock(mutex_);
  return early_.empty() ? std::nullopt : std::optional(start_time(*early_.front().execution));
}

std::optional<Clock::Steady> JobExecutor::next_timeout() const {
  const std::scoped_lock lock(mutex_);
  return timeouts_.empty() ? std::nullopt : std::optional(timeouts_.begin()->first);
}

std::vector<Run> JobExecutor::running(std::string_view node) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Run> runs;
  for (const Held& held : running_) runs.push_back(held.execution->claim().describe(node));
  return runs;
}

void JobExecutor::report(Status& status) const {
  const std::scoped_lock lock(mutex_);
  status.busy_threads = busy_threads_;
  status.running = std::ssize(running_);
}

}  // namespace detent::engine
