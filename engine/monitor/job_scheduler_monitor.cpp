#include "job_scheduler_monitor.hpp"

#include <fmt/format.h>
#include <detent/open_files.hpp>

#include "base/timed_wait.hpp"
#include "engine/threads.hpp"
#include "revocation.hpp"
#include "store/firing/takeover.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;
using store::Transaction;

/// How soon edits, dead nodes and clock steps are noticed.
constexpr auto poll_period = 200ms;
/// How often a started scheduler looks at a manual clock, which does not say when it moves.
constexpr auto manual_poll_period = 5ms;
/// How long a shutdown waits for a store that is failing. The journal then has the outcomes for the next
/// start.
constexpr auto shutdown_patience = 30s;

constexpr std::string_view out_of_touch =
    "this node has not reached the store within its lease, and starts nothing";

constexpr auto everything = [](const store::RunRow&) { return true; };

}  // namespace

JobSchedulerMonitor::JobSchedulerMonitor(const Setup& setup, const store::Capabilities& capabilities)
    : setup_(setup),
      plans_ahead_(setup.options.plan_ahead.value_or(setup.clock.manual() == nullptr)),
      events_(setup.listeners,
              setup.is_stepped ? EventDispatcher::Thread::callers : EventDispatcher::Thread::own),
      health_(setup.listeners),
      membership_(setup.store, setup.clock, setup.listeners, setup.options.node, capabilities),
      commands_(membership_.journal().lock(), takeovers_, setup.listeners),
      executor_({setup.options.threads, setup.options.dry_run, setup.is_stepped, setup.clock, setup.listeners,
                 setup.classes, commands_, setup.http, membership_.journal(),
                 [this] { wakeup_.note_progress(); }}),
      capacity_({setup.options.threads, static_cast<std::int64_t>(open_file_shares().jobs), plans_ahead_}),
      feed_(membership_, updater_, commands_),
      exchange_({setup.store, setup.clock, membership_, feed_, planner_, capacity_, executor_,
                 setup.options.misfire, plans_ahead_, setup.is_stepped}),
      clock_watch_(setup.store, setup.listeners, setup.options.node),
      zone_watch_(setup.store, setup.clock, setup.listeners, setup.options.node),
      load_log_(setup.listeners, setup.options.node),
      pruner_(setup.store, setup.options.history) {
  for (const std::string& name : setup.store.database().secret_variables()) commands_.hide(name);
  updater_.set_capabilities(capabilities);
  try {
    setup.store.write(setup.options.node,
                      [&](Transaction& transaction) { store::start_up(transaction, capabilities); });
    membership_.join(on_renewal());
    exchange_.start_counting();
    if (takeovers_.last_contact())
      yielder_ = named_thread("detent-takeover", [this](const std::stop_token& stop) { yield_slots(stop); });
  } catch (...) {
    membership_.lose_place();
    membership_.journal().discard();
    throw;
  }
  // A failure here is like any later one: the monitor tries again.
  try {
    poll();
  } catch (const StoreError& error) {
    health_.fail(error.what());
  }
}

Lease::OnRenewal JobSchedulerMonitor::on_renewal() {
  return [this](BootClock::time_point asked) {
    executor_.start_only_until(asked + Lease::trusted_for);
    takeovers_.note_contact(asked);
  };
}

void JobSchedulerMonitor::rejoin() {
  std::vector<store::Id> cancelled;
  CommitEvents events = membership_.join(on_renewal(), [&](Transaction& transaction, store::Id node) {
    cancelled = exchange_.settle_claims(transaction, node);
  });
  exchange_.start_counting();
  feed_.start_over();
  for (const store::Id seq : cancelled) stop_attempt(executor_, seq, store::Topic::cancel);
  executor_.stop([&](const store::RunRow& run) { return run.node == 0 && takeovers_.is_contested(run); },
                 RunStatus::interrupted, "its slot has been given away");
  events_.post(std::move(events));
  wakeup_.request_poll();
}

bool JobSchedulerMonitor::is_out_of_touch() const {
  const auto contact = takeovers_.last_contact();
  return contact && BootClock::now() - *contact > store::lease;
}

void JobSchedulerMonitor::yield_slots(const std::stop_token& stop) {
  bool was_out_of_touch = false;
  while (sleep_unless_stopped(stop, 250ms)) {
    commands_.update_guard();
    if (const bool is_now = is_out_of_touch(); !std::exchange(was_out_of_touch, is_now) && is_now)
      setup_.listeners.log(LogLevel::error, out_of_touch);
    const auto soon = BootClock::now() + store::time_to_yield;
    if (soon < takeovers_.last_contact().value_or(soon) + store::lease) continue;
    const auto must_yield = [&](const store::RunRow& run) {
      return takeovers_.deadline_of(run).value_or(BootClock::time_point::max()) <= soon;
    };
    executor_.stop(must_yield, RunStatus::interrupted,
                   "its node could not reach the store within the task's takeover");
  }
}

void JobSchedulerMonitor::run() {
  bool has_written = true;
  while (!try_to_leave()) {
    if (!has_written) sleep();
    if (is_stopping_ && !is_interrupted_ && std::chrono::steady_clock::now() >= interrupt_at_.load())
      interrupt();
    if (setup_.clock.manual() != nullptr) executor_.tick();
    has_written = step();
  }
  events_.close();
}

bool JobSchedulerMonitor::run_due() {
  wakeup_.request_poll();
  do {
    wakeup_.clear_progress();
    executor_.wait_until_quiet();
  } while (step() || (wakeup_.has_progress() && !health_.is_failing()));
  if (health_.is_failing()) throw StoreError(health_.error());
  return try_to_leave();
}

std::optional<Duration> JobSchedulerMonitor::until_next_event() {
  const Instant now = setup_.clock.now();
  const Clock::Steady steady = setup_.clock.steady();
  std::optional<Duration> soonest;
  const auto consider = [&](auto event, auto present) {
    if (event)
      soonest = std::min(std::chrono::ceil<Duration>(*event - present), soonest.value_or(Duration::max()));
  };
  if (is_claiming()) consider(planner_.next_look({now, exchange_.lead().half()}), now);
  if (exchange_.has_pending() && exchange_.linger_until() > steady)
    consider(std::optional(exchange_.linger_until()), steady);
  consider(feed_.next_release(), now);
  consider(executor_.next_start(), now);
  consider(executor_.next_timeout(), steady);
  consider(setup_.clock.manual()->sleepers().first_wake, steady);
  return soonest;
}

bool JobSchedulerMonitor::step() {
  try {
    const bool has_written = try_step();
    if (has_written) health_.recover();
    return has_written;
  } catch (const Fenced& fenced) {
    on_fenced(fenced);
    return true;
  } catch (const std::exception& error) {
    health_.fail(error.what());
    return false;
  }
}

bool JobSchedulerMonitor::try_step() {
  if (!membership_.is_member()) rejoin();
  if (exchange_.is_in_doubt()) {
    if (auto result = exchange_.resolve_doubt()) take_in(std::move(*result));
  }
  // A manual clock may never reach the times of claims that were made ahead.
  if (is_stopping_ && setup_.clock.manual() != nullptr)
    executor_.withdraw([now = setup_.clock.now()](const store::RunRow& run) { return run.not_before > now; });
  wakeup_.clear_progress();
  exchange_.collect();
  for (const std::string& line : exchange_.take_unrecorded()) setup_.listeners.log(LogLevel::warning, line);
  const auto started = setup_.clock.steady();
  const bool is_poll_due = wakeup_.take_poll_request() || started >= next_poll_;
  if (is_poll_due) poll();

  last_look_ = {setup_.clock.now(), exchange_.lead().half()};
  const bool has_pick = is_claiming() && planner_.has_pick(last_look_);
  const bool has_outcomes = exchange_.has_pending() && (is_stopping_ || started >= exchange_.linger_until());
  const bool must_write = health_.is_failing() || exchange_.is_heartbeat_due();
  const bool must_exchange = has_pick || has_outcomes || must_write;
  if (must_exchange) take_in(exchange_.run([this] { return is_claiming(); }, must_write));
  earliest_due_ = is_claiming() ? planner_.earliest().value_or(Instant::max()) : Instant::max();
  scheduled_ = static_cast<std::int64_t>(agenda_.size());
  if (is_stopping_) return must_exchange;
  const bool has_pruned =
      pruner_.step(setup_.clock.steady(), setup_.is_stepped ? !must_exchange : is_poll_due);
  return must_exchange || (has_pruned && setup_.is_stepped);
}

void JobSchedulerMonitor::poll() {
  next_poll_ = setup_.clock.steady() + poll_period;
  if (membership_.journal().is_deleted()) put_journal_back();
  health_.watch_log(setup_.store);
  // Entries that wait for a calendar to open were given times by the old clock.
  if (clock_watch_.check(setup_.clock.now())) feed_.start_over();
  membership_.set_problems(commands_.problems());
  if (setup_.clock.steady() >= next_look_for_secrets_) {
    next_look_for_secrets_ = setup_.clock.steady() + 1s;
    updater_.refresh_secrets();
  }
  if (auto capabilities = membership_.publish_capabilities(updater_.lacks_secrets_of()))
    updater_.set_capabilities(std::move(*capabilities));
  std::vector<store::Loss> losses;
  const auto look_around = [&](Transaction& transaction) {
    losses = membership_.find_losses(transaction, feed_.catch_up(transaction));
    zone_watch_.look(transaction);
    load_log_.look(transaction);
  };
  setup_.store.read(look_around);
  load_log_.act();
  if (zone_watch_.act()) setup_.store.read(look_around);
  for (const store::Loss& loss : losses) events_.post(membership_.reap(loss));
  if (!losses.empty()) setup_.store.read(look_around);
  // Runs on other nodes end unannounced, so the next exchange asks again about the tasks that were busy
  // there.
  capacity_.set_elsewhere({});
  stop_attempts();
}

void JobSchedulerMonitor::put_journal_back() {
  try {
    executor_.put_journal_back();
    commands_.restart_guard();  // It holds the old file's lock.
  } catch (const std::runtime_error&) {
    // The node can work meanwhile, and the next poll tries again.
  }
}

void JobSchedulerMonitor::take_in(Exchange::Result result) {
  clock_watch_.note(result.events.time);
  if (result.has_announced) wakeup_.request_poll();
  for (const auto& execution : result.events.finished) pruner_.note(execution->claim().run);
  for (const store::Attempt& attempt : result.events.ended) pruner_.note(attempt.run);
  stop_attempts();
  events_.post(std::move(result.events));
}

void JobSchedulerMonitor::stop_attempts() {
  for (const auto& [seq, why] : feed_.take_stops()) {
    stop_attempt(executor_, seq, why);
    wakeup_.note_progress();
  }
}

void JobSchedulerMonitor::on_fenced(const Fenced& fenced) {
  setup_.listeners.log(LogLevel::error,
                       fenced.has_gone_back
                           ? "the store has lost its latest commits, as after a failover or a restore, so "
                             "times that have run may run again; this node joins again"
                           : "this node was taken for dead; it joins again, and keeps the runs that are not "
                             "yet recorded as interrupted");
  membership_.lose_place();
}

bool JobSchedulerMonitor::try_to_leave() {
  if (!is_stopping_) return false;
  const bool has_given_up =
      (health_.is_failing() && is_interrupted_) || health_.has_failed_for(shutdown_patience);
  if (has_given_up) {
    if (!executor_.is_idle()) return false;
    if (capacity_.claims() > 0 || exchange_.has_pending()) {
      setup_.listeners.log(LogLevel::error,
                           "stopping with outcomes that could not be stored; the next node on this machine "
                           "recovers them, and any other records them as interrupted");
    }
    return true;
  }
  if (capacity_.claims() > 0 || exchange_.has_pending() || exchange_.is_in_doubt()) return false;
  try {
    membership_.leave();
  } catch (const StoreError& error) {
    setup_.listeners.log(LogLevel::error, fmt::format("{}; the shutdown is not recorded", error.what()));
  }
  return true;
}

void JobSchedulerMonitor::sleep() {
  const bool is_manual = setup_.clock.manual() != nullptr;
  if (health_.is_failing()) return wakeup_.wait(poll_period, {.progress = false, .poll = false});
  const Clock::Wall wall = setup_.clock.wall();
  const Clock::Steady steady = setup_.clock.steady();
  const Instant soon = std::chrono::floor<Duration>(wall) + exchange_.lead().half();
  std::chrono::nanoseconds longest = is_manual ? manual_poll_period : next_poll_ - steady;
  if (exchange_.has_pending())
    longest = std::min(longest, std::max(exchange_.linger_until(), steady) - steady);
  const auto look = is_claiming() ? planner_.next_look(last_look_) : std::nullopt;
  if (look && *look - soon < poll_period) longest = std::min(longest, *look - wall);
  // A job that ends matters at once only if something is waiting for its room, or no commit is planned.
  wakeup_.wait(longest, {.progress = !exchange_.has_pending() || planner_.is_behind(soon), .poll = true});
  if (is_manual) wakeup_.request_poll();
}

void JobSchedulerMonitor::stop() {
  is_stopping_ = true;
  wakeup_.request_poll();
}

void JobSchedulerMonitor::halt() {
  stop();
  executor_.start_nothing_more();
  executor_.withdraw(everything);
}

void JobSchedulerMonitor::interrupt() {
  is_interrupted_ = true;
  halt();
  executor_.stop(everything, RunStatus::interrupted, "the scheduler was shut down during the run");
}

void JobSchedulerMonitor::set_capabilities(store::Capabilities capabilities) {
  membership_.set_capabilities(std::move(capabilities));
  wakeup_.request_poll();
}

std::vector<store::Id> JobSchedulerMonitor::revoke(const store::Revocations& revocations) {
  auto taken_back = revocations.empty() ? std::vector<store::Id>() : exchange_.revoke(revocations);
  wakeup_.request_poll();
  return taken_back;
}

Status JobSchedulerMonitor::status() const {
  const Instant now = setup_.clock.now();
  Status status{.store_error = health_.error(),
                .oldest_overdue = now - std::min(earliest_due_.load(), now),
                .threads = setup_.options.threads,
                .scheduled = scheduled_};
  if (status.store_error.empty() && is_out_of_touch()) status.store_error = out_of_touch;
  executor_.report(status);
  return status;
}

}  // namespace detent::engine
