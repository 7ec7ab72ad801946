#include "job_scheduler_monitor.hpp"

#include <fmt/format.h>

#include "engine/threads.hpp"
#include "store/clock_step.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using store::Transaction;

/// How soon edits, dead nodes and clock steps are noticed.
constexpr auto poll_period = 200ms;
/// How often an idle node shows that it was alive, for whoever asks after it has died.
constexpr auto signature_period = 30s;
/// How long a shutdown waits for a store that is failing. The journal then has the outcomes for the next
/// start.
constexpr auto shutdown_patience = 30s;

constexpr auto everything = [](const store::RunRow&) { return true; };

}  // namespace

JobSchedulerMonitor::JobSchedulerMonitor(const Setup& setup, store::Abilities abilities)
    : setup_(setup),
      lead_(setup.clock.manual() == nullptr),
      abilities_(std::move(abilities)),
      membership_(setup.store, setup.clock, setup.audience, setup.options.node),
      commands_(membership_.journal().lock()),
      executor_({setup.options.threads, setup.options.dry_run, setup.is_cranked, setup.clock, setup.audience,
                 setup.classes, commands_, setup.http, membership_.journal(),
                 [this] { signal(has_progress_); }}),
      planner_({setup.options.threads, static_cast<std::int64_t>(CommandRunner::most_at_once()),
                setup.clock.manual() == nullptr,
                [this](const Task& task) { commands_.hide_secrets_of(task.http); },
                [this](store::Id seq, store::ChangeKind why) { stops_.emplace_back(seq, why); }}),
      sweeper_(setup.store, setup.options.history) {
  if (!setup.is_cranked) herald_.emplace(setup.audience);
  if (setup.store.database().reach() == store::Database::Reach::network) commands_.hide("PGPASSWORD");
  planner_.set_abilities(abilities_);
  try {
    setup.store.write(setup.options.node,
                      [&](Transaction& transaction) { store::start_up(transaction, abilities_); });
    join();
  } catch (...) {
    membership_.journal().discard();
    throw;
  }
  // A failure here is like any later one: the monitor tries again.
  try {
    poll();
  } catch (const StoreError& error) {
    set_trouble(error.what());
  }
}

void JobSchedulerMonitor::join() {
  std::unique_lock lock(shared_mutex_);
  const store::Abilities abilities = abilities_;
  lock.unlock();
  membership_.join(abilities, [this](Clock::Steady deadline) { executor_.start_only_until(deadline); });
  batch_ = 0;
  last_signature_ = steady_clock::now();
}

void JobSchedulerMonitor::run() {
  bool has_written = true;
  while (!try_to_leave()) {
    if (!has_written) sleep();
    if (setup_.clock.manual() != nullptr) executor_.tick();
    has_written = step();
  }
  herald_.reset();
}

bool JobSchedulerMonitor::crank() {
  must_poll_ = true;
  do {
    has_progress_ = false;
    executor_.settle();
  } while (step() || (has_progress_ && !failing_since_));
  if (failing_since_) throw StoreError(status().store_error);
  return try_to_leave();
}

std::optional<Duration> JobSchedulerMonitor::until_next_event() {
  const Instant now = setup_.clock.now();
  std::optional<Duration> soonest;
  const auto consider = [&](auto event, auto present) {
    if (event)
      soonest = std::min(std::chrono::ceil<Duration>(*event - present), soonest.value_or(Duration::max()));
  };
  if (is_claiming()) consider(planner_.next_look({now}), now);
  consider(executor_.next_timeout(), setup_.clock.steady());
  consider(setup_.clock.manual()->sleepers().first_wake, setup_.clock.steady());
  return soonest;
}

bool JobSchedulerMonitor::step() {
  try {
    const bool has_written = try_step();
    if (failing_since_ && has_written) set_trouble("");
    return has_written;
  } catch (const Fenced&) {
    on_fenced();
    return true;
  } catch (const std::exception& error) {
    set_trouble(error.what());
    return false;
  }
}

bool JobSchedulerMonitor::try_step() {
  if (in_doubt_) resolve_doubt();
  if (membership_.id() == 0 && !is_stopping_) join();
  collect();
  const auto started = steady_clock::now();
  const bool is_poll_due = must_poll_.exchange(false) || started >= next_poll_;
  if (membership_.id() == 0) {
    next_poll_ = started + poll_period;  // Fenced off and stopping: it only waits for its jobs.
    return false;
  }
  if (is_poll_due) poll();

  last_look_ = {setup_.clock.now(), lead_.half()};
  const bool has_pick = is_claiming() && planner_.has_pick(last_look_);
  // An outcome waits a little for a commit that it can share.
  const bool may_linger = !is_stopping_ && started - last_exchange_ < lead_.half();
  const bool must_exchange =
      has_pick || (!pending_.empty() && !may_linger) || failing_since_ || is_signature_due();
  if (must_exchange) exchange();
  earliest_due_ = is_claiming() ? planner_.earliest().value_or(Instant::max()) : Instant::max();
  scheduled_ = static_cast<std::int64_t>(planner_.size());
  if (is_stopping_) return must_exchange;
  const bool has_swept =
      sweeper_.step(setup_.clock.steady(), setup_.is_cranked ? !must_exchange : is_poll_due);
  return must_exchange || (has_swept && setup_.is_cranked);
}

bool JobSchedulerMonitor::is_signature_due() const {
  return steady_clock::now() - last_signature_ >= signature_period;
}

void JobSchedulerMonitor::poll() {
  next_poll_ = steady_clock::now() + (setup_.clock.manual() != nullptr ? 5ms : poll_period);
  watch_the_clock();
  apply_new_abilities();
  std::vector<store::NodeRow> dead;
  const auto look_around = [&](Transaction& transaction) {
    dead = membership_.find_dead(transaction, catch_up(transaction));
  };
  setup_.store.read(look_around);
  for (const store::NodeRow& node : dead)
    publish({.time = setup_.clock.now(), .ended = membership_.reap(node), .dead_node = node.info.name});
  if (!dead.empty()) setup_.store.read(look_around);
  planner_.forget_elsewhere();
  stop_runs();
}

Membership::View JobSchedulerMonitor::catch_up(Transaction& transaction) {
  Membership::View view = membership_.look(transaction);
  planner_.set_share(view.rank, view.workers);
  planner_.catch_up(transaction);
  return view;
}

void JobSchedulerMonitor::watch_the_clock() {
  const Instant now = setup_.clock.now();
  if (now + store::small_step_back >= latest_time_) {
    latest_time_ = std::max(latest_time_, now);
    return;
  }
  std::size_t triggers = 0;
  setup_.store.write(setup_.options.node,
                     [&](Transaction& transaction) { triggers = store::rewind(transaction); });
  latest_time_ = now;
  if (triggers == 0) return;
  setup_.audience.log(
      LogLevel::warning,
      "the clock has gone back; firing goes on from now, and no time on record will run again");
}

void JobSchedulerMonitor::apply_new_abilities() {
  std::unique_lock lock(shared_mutex_);
  if (abilities_stored_ == abilities_version_) return;
  const int version = abilities_version_;
  const store::Abilities abilities = abilities_;
  lock.unlock();
  setup_.store.write(setup_.options.node, [&](Transaction& transaction) {
    store::set_abilities(transaction, membership_.id(), abilities);
  });
  planner_.set_abilities(abilities);
  abilities_stored_ = version;
}

void JobSchedulerMonitor::on_fenced() {
  setup_.audience.log(LogLevel::error,
                      "this node was taken for dead, and its runs are recorded as interrupted; it stops them "
                      "and joins again");
  membership_.forget_id();
  in_doubt_.reset();
  planner_.put_back();
  executor_.recorded(std::exchange(pending_, {}).finished);
  executor_.withdraw(everything);
  executor_.stop(everything, RunStatus::interrupted, "its node was taken for dead");
  must_poll_ = true;
}

void JobSchedulerMonitor::set_trouble(std::string trouble) {
  const bool is_new = !trouble.empty() && !failing_since_;
  if (is_new) setup_.audience.log(LogLevel::error, trouble + "; holding results, and trying again");
  if (trouble.empty()) setup_.audience.log(LogLevel::info, "the store works again");
  failing_since_ =
      trouble.empty() ? std::nullopt : std::optional(failing_since_.value_or(steady_clock::now()));
  const std::scoped_lock lock(shared_mutex_);
  trouble_ = std::move(trouble);
}

void JobSchedulerMonitor::publish(News news) {
  if (news.size() == 0 || !setup_.audience.wants_news()) return;
  herald_ ? herald_->post(std::move(news)) : setup_.audience.tell(news);
}

bool JobSchedulerMonitor::try_to_leave() {
  if (!is_stopping_) return false;
  const bool has_given_up =
      failing_since_ && (is_interrupted_ || steady_clock::now() - *failing_since_ > shutdown_patience);
  if (has_given_up) return executor_.is_idle();
  if (planner_.claims() > 0 || !pending_.empty() || in_doubt_) return false;
  try {
    membership_.leave();
  } catch (const StoreError& error) {
    setup_.audience.log(LogLevel::error, fmt::format("{}; the shutdown is not recorded", error.what()));
  }
  return true;
}

void JobSchedulerMonitor::sleep() {
  const Clock::Wall wall = setup_.clock.wall();
  const Instant soon = std::chrono::floor<Duration>(wall) + lead_.half();
  const auto now = steady_clock::now();
  auto until = failing_since_ ? now + poll_period : next_poll_;
  // A job that ends matters at once only if something is waiting for its room, or no commit is planned.
  const bool awaits_progress = !failing_since_ && (pending_.empty() || planner_.is_behind(soon));
  if (!failing_since_) {
    if (!pending_.empty()) until = std::min(until, last_exchange_ + lead_.half());
    const auto look = is_claiming() ? planner_.next_look(last_look_) : std::nullopt;
    if (look && *look - soon < poll_period) until = std::min(until, now + (*look - wall));
  }
  std::unique_lock lock(signal_mutex_);
  signalled_.wait_until(
      lock, until, [&] { return (awaits_progress && has_progress_) || (must_poll_ && !failing_since_); });
}

void JobSchedulerMonitor::signal(std::atomic<bool>& flag) {
  const std::scoped_lock lock(signal_mutex_);
  flag = true;
  signalled_.notify_one();
}

void JobSchedulerMonitor::stop() {
  is_stopping_ = true;
  signal(must_poll_);
}

void JobSchedulerMonitor::interrupt() {
  is_interrupted_ = true;
  stop();
  executor_.start_nothing_more();
  executor_.withdraw(everything);
  executor_.stop(everything, RunStatus::interrupted, "the scheduler was shut down during the run");
}

void JobSchedulerMonitor::set_abilities(store::Abilities abilities) {
  {
    const std::scoped_lock lock(shared_mutex_);
    abilities_ = std::move(abilities);
    ++abilities_version_;
  }
  signal(must_poll_);
}

Status JobSchedulerMonitor::status() const {
  const Instant now = setup_.clock.now();
  Status status{.oldest_overdue = now - std::min(earliest_due_.load(), now),
                .threads = setup_.options.threads,
                .scheduled = scheduled_};
  executor_.report(status);
  const std::scoped_lock lock(shared_mutex_);
  status.store_error = trouble_;
  return status;
}

}  // namespace detent::engine
