#include "simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <utility>

#include "reboot.hpp"

namespace detent::test {

using namespace std::chrono_literals;

void Simulation::run(int steps) {
  for (int index = 0; index < tasks; ++index) add_task(index);
  put_calendar();
  for (int index = 0; index < 3; ++index) step(&Simulation::put_trigger);
  step(&Simulation::start_node);
  using S = Simulation;
  constexpr std::array actions{
      &S::pass_time,       &S::pass_time,       &S::pass_time,    &S::pass_time,   &S::pass_time,
      &S::pass_time,       &S::pass_time,       &S::pass_time,    &S::put_trigger, &S::put_trigger,
      &S::reload,          &S::set_state,       &S::set_state,    &S::set_state,   &S::set_hold,
      &S::touch_run,       &S::touch_run,       &S::start_node,   &S::start_node,  &S::start_node,
      &S::end_node,        &S::break_disk,      &S::break_disk,   &S::mend_disks,  &S::step_clock,
      &S::lose_power,      &S::put_calendar,    &S::pass_time,    &S::pass_time,   &S::pass_time,
      &S::retouch_trigger, &S::retouch_trigger, &S::correct_task, &S::rearm,       &S::skip,
      &S::backfill,        &S::backfill,        &S::sweep_history};
  constexpr std::array rushes{&S::approach_time, &S::approach_time, &S::approach_time,
                              &S::pass_moment,   &S::fire_many,     &S::slow_disk};
  for (int index = 0; index < steps; ++index) step(plans_ahead_ && one_in(3) ? any(rushes) : any(actions));
  step(&Simulation::mend_disks);
  step(&Simulation::start_node);
}

void Simulation::sql(const std::string& statement) {
  tell(statement);
  store_.sql(statement);
}

void Simulation::set_time(Instant now) {
  clock_->set(now_ = now);
  model_.lift_ended_holds(*operator_);
}

void Simulation::observe() {
  model_.read_records(*operator_);
  model_.check(*operator_);
}

void Simulation::step(void (Simulation::*action)()) {
  (this->*action)();
  observe();
  const bool is_healthy = run_nodes();
  // The next action often finds claims made ahead, and outcomes not yet stored.
  const bool is_calm = !plans_ahead_ || (action != &Simulation::approach_time && one_in(2) && calm_down());
  const auto has_room = [&](const std::optional<NodeProcess>& node) {
    return node && std::ranges::count_if(ledger_->entries(), [&](const Ledger::Entry& entry) {
                     return entry.process == node->pid() && entry.end == Ledger::End::none;
                   }) < NodeProcess::threads;
  };
  if (is_healthy && is_calm && (nodes_[0] || nodes_[1] || nodes_[2]))
    model_.check_nothing_sticks(std::ranges::none_of(nodes_, has_room));
  set_time(now_ + 1ms);
}

/// Nodes take turns until none has anything more to write. Returns whether all could use the store.
bool Simulation::run_nodes() {
  bool is_healthy = true;
  for (std::int64_t writes = -1; std::exchange(writes, ledger_->writes) != ledger_->writes;) {
    is_healthy = true;
    for (auto& node : nodes_) {
      const Reply reply = node ? node->run_due(now_, uptime_) : Reply::done;
      is_healthy &= reply == Reply::done;
      if (reply != Reply::died) continue;
      tell("a node is killed at a write");
      node.reset();
    }
  }
  observe();
  return is_healthy;
}

/// Lets time pass until nothing has happened for as long as a node may put anything off.
bool Simulation::calm_down() {
  const auto activity = [&] {
    return std::tuple(ledger_->writes.load(), ledger_->entries().size(),
                      std::ranges::count(ledger_->entries(), Ledger::End::none,
                                         [](const auto& entry) { return entry.end.load(); }));
  };
  // A claim that is made ahead needs one round to come due, and another to be given back.
  for (int round = 0, quiet_rounds = 0; round < 1000; ++round) {
    const auto before = activity();
    elapse(Model::longest_delay);
    if (!run_nodes()) return false;
    quiet_rounds = activity() == before ? quiet_rounds + 1 : 0;
    if (quiet_rounds < 2) continue;
    tell("all is calm");
    return true;
  }
  throw std::runtime_error("promise 4: the nodes never come to rest");
}

void Simulation::elapse(Duration span) {
  uptime_ += span;
  set_time(now_ + span);
}

/// Goes to a few milliseconds before the next time that anything is due.
void Simulation::approach_time() {
  Instant next = now_ + 1min;
  for (const TriggerInfo& info : operator_->triggers()) {
    if (info.next_fire_time > now_ + 10ms) next = std::min(next, info.next_fire_time.value_or(next));
  }
  for (const Run& run : operator_->runs({.statuses = {RunStatus::queued}})) {
    if (run.queued_until > now_ + 10ms) next = std::min(next, run.queued_until.value_or(next));
  }
  elapse(next - Duration(1 + below(10)) - now_);
  tell("a time is about to come");
}

void Simulation::pass_moment() {
  elapse(Duration(below(120)));
  tell("a moment has passed");
}

void Simulation::slow_disk() {
  const int index = below(3);
  tell(fmt::format("n{}'s commits become slow", index));
  if (nodes_.at(index)) nodes_.at(index)->plan(Fault::slow);
}

void Simulation::pass_time() {
  const Duration span(1 + below(one_in(8) ? (one_in(3) ? 7'200'000 : 400'000) : 25'000));
  tell("time passes: " + format_duration(span));
  elapse(span);
}

void Simulation::step_clock() {
  if (one_in(2)) {
    tell("the clock steps on");
    return set_time(now_ + Duration(below(3'600'000)));
  }
  // The model follows a step back only if a node sees it, and small ones only if they do not add up.
  const Duration by(one_in(2) && now_ > latest_ ? 1 + below(50'000) : 130'000 + below(3'600'000));
  mend_disks();
  step(&Simulation::start_node);
  tell("the clock steps back: " + format_duration(by));
  latest_ = std::min(now_, now_ - by + 1min);
  set_time(now_ - by);
  model_.step_clock_back(by);
  for (auto& node : nodes_) {
    if (node) node->run_due(now_, uptime_);
  }
}

void Simulation::start_node() {
  const int index = below(3);
  if (nodes_.at(index)) return;
  tell(fmt::format("n{} starts", index));
  operator_.reset();
  nodes_.at(index).emplace(store_.location(), fmt::format("n{}", index), *ledger_, seed_, plans_ahead_);
  nodes_.at(index)->plan(Fault::none);  // Waits until it has opened the store.
  open();
}

void Simulation::end_node() {
  const int index = below(3);
  auto& node = nodes_.at(index);
  if (!node) return;
  const bool is_clean = one_in(3);
  tell(fmt::format("n{} {}", index, is_clean ? "shuts down" : "is killed"));
  if (is_clean) node->shut_down(now_, uptime_);
  node.reset();
}

void Simulation::break_disk() {
  const int index = below(3);
  const Fault fault = any(std::array{Fault::kill, Fault::kill, Fault::full, Fault::io_error});
  const int countdown = below(40);
  if (!nodes_.at(index)) return;
  tell(fmt::format("n{} gets fault {} after {} operations", index, static_cast<int>(fault), countdown));
  nodes_.at(index)->plan(fault, countdown);
}

void Simulation::mend_disks() {
  tell("the disks are mended");
  for (auto& node : nodes_) {
    if (node) node->plan(Fault::none);
  }
}

void Simulation::lose_power() {
  if (one_in(2)) return;
  tell("the power fails");
  operator_.reset();
  for (auto& node : nodes_) node.reset();
  age_journals(store_.scratch().path(), one_in(2) && knows_dead_without_journal);
  open();
  model_.read_records(*operator_);
  model_.lose_power();
}

/// A node that can run nothing prunes, so that the model has seen each record before it goes.
void Simulation::sweep_history() {
  mend_disks();
  step(&Simulation::start_node);
  tell("history is swept");
  const auto clock = std::make_shared<ManualClock>(now_);
  clock->set(now_, uptime_);
  Scheduler(store_.location(), {.node = "sweeper", .history = Model::retention, .clock = clock}).run_due();
  std::istringstream names(store_.sql("SELECT name FROM detent_triggers"));
  model_.check_pruning(*operator_, {std::istream_iterator<std::string>(names), {}});
}

}  // namespace detent::test
