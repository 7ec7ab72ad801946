#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <thread>

#include "base/boot_clock.hpp"
#include "engine/listeners.hpp"
#include "engine/store_clock.hpp"
#include "gates.hpp"
#include "job_classes.hpp"
#include "launchers.hpp"
#include "store/cluster/journal.hpp"

namespace detent::engine {

using Executions = std::vector<std::unique_ptr<Execution>>;

/// Starts claims at their times, within the store's grants: class jobs on the pool, and the others through
/// runners. It never touches the store. Thread-safe.
class JobExecutor {
 public:
  struct Setup {
    int threads;
    bool dry_run;
    bool is_stepped;  ///< Whether `wait_until_quiet` will be called after each submission.
    const StoreClock& clock;
    const Listeners& listeners;
    JobClasses& classes;
    Runner& commands;
    Runner* http;
    store::Journal& journal;
    /// Called, at most once between harvests and under the executor's lock, when there is something to
    /// harvest.
    std::function<void()> on_progress;
  };

  explicit JobExecutor(Setup setup);
  /// No claim may be left.
  ~JobExecutor();

  struct Submission {
    Executions claims;
    std::vector<store::Resource> grants;
    std::unordered_map<store::Id, std::string> job_states;
  };
  void submit(Submission submission);

  struct Harvest {
    Executions finished;
    Executions given_back;  ///< They have not started, and will not here.
    bool has_new_starts = false;
    std::size_t unlaunched = 0;  ///< Due jobs that wait for their runner.
  };
  /// Also gives back the claims that have waited too long, so that another node or the misfire rules get
  /// them.
  Harvest harvest();
  /// The jobs under way that it has not returned before.
  std::vector<store::RunRow> new_starts();
  /// Once harvested outcomes are durable, or void.
  void recorded(const Executions& finished);

  using Selector = std::function<bool(const store::RunRow&)>;
  /// Takes back the selected claims that have not started: to be given back, or with a reason, cancelled.
  std::vector<store::Id> withdraw(const Selector& selector, std::string_view cancel_because = {});
  /// Tells the selected jobs under way to stop, and has them end with `status`.
  void stop(const Selector& selector, RunStatus status, const std::string& message);
  /// Gives no node to the selected jobs that are under way, since the store has ended their claims. Returns
  /// the seqs of all that are under way.
  std::vector<store::Id> disown(const Selector& selector);
  /// No claim starts after this moment; they are given back instead.
  void start_only_until(BootClock::time_point deadline) { start_deadline_ = deadline; }
  void start_nothing_more() { is_halted_ = true; }
  /// `Journal::put_back`, while no job starts or ends.
  void put_journal_back() {
    const std::scoped_lock lock(mutex_);
    setup_.journal.put_back();
  }
  /// Whether no job is under way or waiting to start.
  bool is_idle() const;

  /// For a manual clock: releases the claims whose times have come, and times out what is overdue.
  void tick();
  /// `tick`, and then waits until every job has ended or is asleep on that clock.
  void wait_until_quiet();
  std::optional<Instant> next_start() const;
  std::optional<Clock::Steady> next_timeout() const;

  std::vector<Run> running(std::string_view node) const;
  void report(Status& status) const;

 private:
  struct Lane;
  struct Held {
    std::unique_ptr<Execution> execution;
    Lane* lane = nullptr;
    Clock::Steady waiting_since;
    bool is_reported = false;
    std::optional<std::multimap<Clock::Steady, Held*>::iterator> timeout;
  };
  /// A claim keeps its list node from submission to its end, and moves between lists without an allocation.
  using Queue = std::list<Held>;

  /// One task's claims.
  struct Lane {
    int held = 0;   ///< Anywhere here, or ended and not yet recorded.
    Queue waiting;  ///< For a slot.
    std::shared_ptr<const std::string> state;
    int unrecorded_states = 0;
    std::vector<store::Id> uninstalled;  ///< Triggers, until the store knows.
  };

  // These need the lock.
  void admit(Queue& from, Queue::iterator held, Clock::Steady now);
  void promote(Lane& lane);
  void promote(const std::vector<store::Id>& tasks);
  bool begin(Queue& from);
  void end(Queue::iterator held);
  void give_back(Queue& from, Queue::iterator held, std::string_view cancel_because = {});
  std::vector<store::Id> withdraw_locked(const Selector& selector, std::string_view cancel_because);
  void forget(store::Id task, Lane& lane);
  std::vector<std::stop_source> apply_time();
  void note_progress();
  void wake_threads();
  Launchers::Launch take_launch();

  /// Needs the lock not to be held.
  void request_stops(std::span<std::stop_source> sources) const;
  void run_on_this_thread(std::unique_lock<std::mutex>& lock);

  void start_threads();
  void dismiss_threads();
  void work();
  void launch(Queue::iterator held);
  void keep_time();
  Runner& runner_for(const Task& task) const;

  const Setup setup_;
  std::atomic<BootClock::time_point> start_deadline_ = BootClock::time_point::max();
  std::atomic<bool> is_halted_ = false;

  mutable std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable time_changed_;
  std::condition_variable job_ended_;
  std::unordered_map<store::Id, Lane> lanes_;
  Gates gates_;  ///< A claim has entered while it is ready or running.
  Queue early_;  ///< Before their times, in order of time.
  Queue for_pool_;
  Queue for_runners_;
  Queue running_;  ///< In order of start, so the unreported are the last.
  std::multimap<Clock::Steady, Held*> timeouts_;
  Harvest harvest_;
  std::vector<std::size_t> free_slots_;
  std::size_t slots_used_ = 0;
  std::size_t unreported_ = 0;
  int busy_threads_ = 0;
  bool has_told_progress_ = false;
  bool closing_ = false;
  Clock::Steady next_stale_check_;

  std::vector<std::jthread> threads_;
  Launchers launchers_{{.mutex = mutex_,
                        .has_work = [this] { return !for_runners_.empty(); },
                        .take_next = [this] { return take_launch(); }}};
};

}  // namespace detent::engine
