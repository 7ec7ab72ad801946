#pragma once

#include "clock_watch.hpp"
#include "engine/event_dispatcher.hpp"
#include "exchange.hpp"
#include "load_log.hpp"
#include "pruner.hpp"
#include "store_health.hpp"
#include "wakeup.hpp"
#include "zone_watch.hpp"

namespace detent::engine {

/// One node, from joining the store to leaving it. It owns the node's parts, and decides when each works:
/// when to exchange, to poll, to prune and to sleep.
class JobSchedulerMonitor {
 public:
  struct Setup {
    store::JobStore& store;
    StoreClock& clock;
    const Options& options;
    const Listeners& listeners;
    JobClasses& classes;
    Runner* http;
    bool is_stepped;  ///< Driven by `run_due`, not by `run`.
  };

  /// Joins the store and recovers what dead nodes left. Throws StoreError.
  JobSchedulerMonitor(const Setup& setup, const store::Capabilities& capabilities);
  ~JobSchedulerMonitor() { membership_.lose_place(); }  // The lease calls into the other parts.

  /// Returns once it has been stopped, its jobs have ended and it has left the store.
  void run();
  /// Does all that is due on a manual clock. Returns true once it has been stopped and has left the store.
  bool run_due();
  /// How long until `run_due` has something to do, if it ever has.
  std::optional<Duration> until_next_event();

  // These may be called from any thread.
  void stop();
  bool is_stopping() const { return is_stopping_; }
  /// `stop`, and gives back the claims that have not started.
  void halt();
  void interrupt();
  /// Has `run` interrupt at that moment of the system's steady clock.
  void interrupt_at(Clock::Steady deadline) { interrupt_at_ = deadline; }
  void set_capabilities(store::Capabilities capabilities);
  /// Notices an edit at once, and returns the claims that it takes back for it.
  std::vector<store::Id> revoke(const store::Revocations& revocations);
  Status status() const;
  std::vector<Run> running() const { return executor_.running(setup_.options.node); }

 private:
  /// One round. Returns whether it wrote to the store. It deals with any failure itself.
  bool step();
  bool try_step();
  Lease::OnRenewal on_renewal();
  void rejoin();
  bool is_out_of_touch() const;
  /// Stops the jobs whose slots are about to be given away, however the monitor is held up.
  void yield_slots(const std::stop_token& stop);
  void poll();
  void put_journal_back();
  void take_in(Exchange::Result result);
  void stop_attempts();
  void on_fenced(const Fenced& fenced);
  bool is_claiming() const { return !is_stopping_ && membership_.may_claim(); }
  bool try_to_leave();
  void sleep();

  const Setup setup_;
  const bool plans_ahead_;
  Wakeup wakeup_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> is_interrupted_ = false;
  std::atomic<Clock::Steady> interrupt_at_ = Clock::Steady::max();
  std::atomic<Instant> earliest_due_ = Instant::max();
  std::atomic<std::int64_t> scheduled_ = 0;

  EventDispatcher events_;
  StoreHealth health_;
  Takeovers takeovers_;
  Membership membership_;
  CommandRunner commands_;
  JobExecutor executor_;
  Agenda agenda_;
  AgendaUpdater updater_{agenda_, takeovers_, plans_ahead_};
  Capacity capacity_;
  Planner planner_{agenda_, updater_, capacity_};
  FeedDispatcher feed_;
  Exchange exchange_;
  ClockWatch clock_watch_;
  ZoneWatch zone_watch_;
  LoadLog load_log_;
  Pruner pruner_;

  Outlook last_look_;  ///< Entries that were due within it are picked or parked, and need no wake-up.
  Clock::Steady next_poll_;
  Clock::Steady next_look_for_secrets_;
  std::jthread yielder_;
};

}  // namespace detent::engine
