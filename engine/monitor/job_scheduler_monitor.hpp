#pragma once

#include "engine/execution/command_runner.hpp"
#include "engine/execution/job_executor.hpp"
#include "lead.hpp"
#include "membership.hpp"
#include "planner.hpp"
#include "sweeper.hpp"

namespace detent::engine {

/// One node, from joining the store to leaving it. It takes the earliest due entries from the ordered set,
/// has the store apply the misfire rules and advance their triggers, and hands the claims to the JobExecutor.
///
/// All of that, with the outcomes that have come in since, is one transaction: the exchange. Under load,
/// exchanges grow rather than multiply, which is what makes a full sync affordable.
class JobSchedulerMonitor {
 public:
  struct Setup {
    store::JobStore& store;
    StoreClock& clock;
    const Options& options;
    const Audience& audience;
    JobClasses& classes;
    Runner* http;
    bool is_cranked;  ///< Driven by `crank`, not by `run`.
  };

  /// Joins the store and recovers what dead nodes left. Throws StoreError.
  JobSchedulerMonitor(const Setup& setup, store::Abilities abilities);

  /// Returns once it has been stopped, its jobs have ended and it has left the store.
  void run();
  /// Does all that is due on a manual clock. Returns true once it has been stopped and has left the store.
  bool crank();
  /// How long until `crank` has something to do, if it ever has.
  std::optional<Duration> until_next_event();

  // These may be called from any thread.
  void stop();
  bool is_stopping() const { return is_stopping_; }
  void interrupt();
  void set_abilities(store::Abilities abilities);
  /// Notices a change at once, and returns the claims that it takes back for it.
  std::vector<store::Id> obey(const store::Recall& recall);
  Status status() const;
  std::vector<Run> running() const { return executor_.running(setup_.options.node); }

 private:
  /// What has happened here that the store does not have yet.
  struct Pending {
    Executions finished;
    std::vector<store::RunRow> started;
    std::vector<store::RunRow> given_back;
    bool has_new_starts = false;

    bool empty() const {
      return finished.empty() && started.empty() && given_back.empty() && !has_new_starts;
    }
  };
  /// What an exchange did, if its commit went through.
  struct Exchanged {
    store::Claimed claimed;
    News news;
    store::Recall recall;
    bool is_signed = false;
    bool has_announced = false;
  };

  /// One round. Returns whether it wrote to the store. It deals with any failure itself.
  bool step();
  bool try_step();
  void join();
  void poll();
  Membership::View catch_up(store::Transaction& transaction);
  void apply_new_abilities();
  void collect();
  void exchange();
  void conclude(Exchanged& done, bool may_start);
  void resolve_doubt();
  void watch_the_clock();
  void on_fenced();
  void set_trouble(std::string trouble);
  std::vector<store::Id> take_back(const store::Recall& recall);
  void stop_runs();
  void publish(News news);
  bool is_claiming() const { return !is_stopping_ && membership_.may_claim(); }
  bool is_signature_due() const;
  bool try_to_leave();
  void sleep();
  void signal(std::atomic<bool>& flag);

  const Setup setup_;
  Lead lead_;

  std::mutex signal_mutex_;
  std::condition_variable signalled_;
  std::atomic<bool> has_progress_ = false;
  std::atomic<bool> must_poll_ = true;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> is_interrupted_ = false;

  mutable std::mutex shared_mutex_;  ///< Guards the next three.
  store::Abilities abilities_;
  int abilities_version_ = 0;
  std::string trouble_;
  std::atomic<Instant> earliest_due_ = Instant::max();
  std::atomic<std::int64_t> scheduled_ = 0;

  /// Held from the start of an exchange until its claims are in the executor, where a recall can find them.
  std::mutex exchange_mutex_;

  std::optional<Herald> herald_;
  Membership membership_;
  CommandRunner commands_;
  JobExecutor executor_;
  Planner planner_;
  Sweeper sweeper_;

  Pending pending_;
  std::vector<std::pair<store::Id, store::ChangeKind>> stops_;  ///< Read in a transaction, and done after it.
  int abilities_stored_ = 0;
  Outlook last_look_;                  ///< What it reached has been picked, or waits for room.
  std::optional<Exchanged> in_doubt_;  ///< Its commit failed, which does not prove that it did not happen.
  std::int64_t batch_ = 0;
  Instant latest_time_ = Instant::max();  ///< Unknown at first, so the start looks for a step back too.
  std::optional<Clock::Steady> failing_since_;
  Clock::Steady next_poll_;  ///< By the system's steady clock, as are the next two.
  Clock::Steady last_exchange_;
  Clock::Steady last_signature_;
};

}  // namespace detent::engine
