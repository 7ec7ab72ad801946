#include "planner.hpp"

#include <cmath>

namespace detent::engine {
namespace {

using Line = Agenda::Line;
using Action = store::Pick::Action;

/// Bounds a transaction, and so how long other writers wait.
constexpr std::int64_t largest_batch = 4096;
/// Commands and calls that may be claimed and not yet handed to their runners.
constexpr std::int64_t launch_backlog = 128;
/// How long another node's share is left to it.
constexpr Duration head_start = std::chrono::milliseconds(50);
/// How long a claim may expect to wait behind others.
constexpr Duration fair_wait = 2 * Pace::quick;

bool needs_thread(const Task& task) { return !task.class_name.empty(); }

Duration time_to(const Agenda::Item& item, Outlook outlook) {
  return std::clamp(item.time - outlook.now, Duration::zero(), outlook.lead);
}

}  // namespace

double Pace::at(Clock::Steady now) const {
  return now == since_ ? count_ : count_ * std::exp(std::chrono::duration<double>(since_ - now) / quick);
}

void Planner::set_abilities(store::Abilities abilities) {
  abilities_ = std::move(abilities);
  for (auto& [id, task] : tasks_) judge(task);
}

void Planner::set_share(std::size_t rank, std::size_t nodes) {
  if (!setup_.may_guess || (rank == rank_ && nodes == nodes_)) return;
  rank_ = rank;
  nodes_ = nodes;
  must_rearrange_ = true;
}

void Planner::catch_up(store::Transaction& transaction) {
  seen_ = store::read_changes(transaction, seen_, *this);
  if (!tasks_to_read_.empty())
    store::read_entries_of_tasks(transaction, store::distinct(tasks_to_read_), *this);
  tasks_to_read_.clear();
  if (!std::exchange(must_rearrange_, false)) return;
  agenda_.rearrange([&](Agenda::Item& item) {
    const auto [line, delay] = place(item.entry(), tasks_.at(item.task).row->task);
    item.line = line;
    item.delay_ms = static_cast<std::int16_t>(delay.count());
  });
}

void Planner::forget_all() {
  seen_.reset();
  agenda_.clear();
  tasks_to_read_.clear();
}

void Planner::placement_is(store::Placement placement) {
  placement_ = std::move(placement);
  for (auto& [id, task] : tasks_) judge(task);
}

void Planner::task_is(store::TaskPtr row) {
  TaskState& task = tasks_[row->id];
  must_rearrange_ |= task.row && task.is_mine &&
                     (needs_thread(task.row->task) != needs_thread(row->task) ||
                      task.row->task.overlap != row->task.overlap);
  task.row = std::move(row);
  setup_.on_task(task.row->task);
  judge(task);
}

void Planner::judge(TaskState& task) {
  const bool was_mine = task.is_mine;
  task.is_mine = task.row->problem.empty() && abilities_.objection(*task.row, placement_).empty();
  // While everything is being read, the entries are about to come anyway.
  if (task.is_mine && !was_mine && seen_) tasks_to_read_.push_back(task.row->id);
}

void Planner::entry_is(const store::Entry& entry) {
  const auto task = tasks_.find(entry.task);
  if (!entry.time || task == tasks_.end() || !task->second.is_mine) return agenda_.erase(entry);
  const auto [line, delay] = place(entry, task->second.row->task);
  agenda_.put(entry, line, delay);
}

std::pair<Line, Duration> Planner::place(const store::Entry& entry, const Task& task) const {
  if (entry.kind == store::Entry::Kind::backfill) return {Line::backfill, {}};
  const Line waiting_line = needs_thread(task) ? Line::pool : Line::direct;
  if (entry.kind == store::Entry::Kind::queued) return {waiting_line, {}};
  // Shares are runs of ids, which are cheap to read together, and they change hands from one time to the
  // next.
  const auto time = static_cast<std::uint64_t>(entry.time.value_or(Instant()).time_since_epoch().count());
  const std::uint64_t share =
      static_cast<std::uint64_t>(entry.id / 256 + entry.task) + (time * 0x9e3779b97f4a7c15U >> 40);
  const Duration delay = share % nodes_ == rank_ || !task.host.empty() ? Duration() : head_start;
  return {task.overlap == Overlap::wait ? waiting_line : Line::on_time, delay};
}

int Planner::allowance(store::Id task) const {
  const int limit = tasks_.at(task).row->task.concurrency;
  const auto elsewhere = elsewhere_.find(task);
  return limit == Task::unlimited || elsewhere == elsewhere_.end() ? limit
                                                                   : std::max(limit - elsewhere->second, 1);
}

std::int64_t Planner::task_room(store::Id id, Duration ahead) const {
  const TaskState& task = tasks_.at(id);
  const Task& definition = task.row->task;
  if (definition.concurrency == Task::unlimited) return largest_batch;
  const auto elsewhere = elsewhere_.find(id);
  const std::int64_t slots = definition.concurrency - (elsewhere == elsewhere_.end() ? 0 : elsewhere->second);
  // A node that holds a slot may put several quick runs through it in turn.
  const bool may_queue = slots > 0 && definition.overlap == Overlap::wait;
  return slots + (may_queue ? task.pace.expected(now_, ahead + fair_wait) : 0) - task.claims;
}

std::int64_t Planner::pool_room(Duration ahead) const {
  return setup_.threads + pool_pace_.expected(now_, ahead) +
         std::min(pool_pace_.expected(now_, fair_wait), 2 * largest_batch) - pool_claims_;
}

std::int64_t Planner::runner_room() const {
  return std::min(setup_.most_direct - direct_claims_, launch_backlog - unlaunched_);
}

std::int64_t Planner::room(store::Id id, Duration ahead) const {
  const TaskState& task = tasks_.at(id);
  if (!task.is_mine) return largest_batch;  // To be dropped.
  return std::min(
      {task_room(id, ahead), needs_thread(task.row->task) ? pool_room(ahead) : runner_room(), largest_batch});
}

std::optional<std::pair<Line, Action>> Planner::find_pick(Outlook outlook, const Elsewhere* elsewhere) {
  while (true) {
    const Agenda::Item* first = nullptr;
    for (const Line line : Agenda::lines) {
      const Agenda::Item* head = agenda_.head(line);
      if (head == nullptr || head->turn() > outlook.reach(line)) continue;
      if (first != nullptr && head->comes_after(*first)) continue;
      if (line != Line::pool || pool_room(time_to(*head, outlook)) > 0) first = head;
    }
    if (first == nullptr) return std::nullopt;

    const Line line = first->line;
    const store::Entry entry = first->entry();
    const TaskState& task = tasks_.at(entry.task);
    const Task& definition = task.row->task;
    if (!task.is_mine) {
      agenda_.erase(entry);
      continue;
    }
    if (elsewhere != nullptr && definition.concurrency != Task::unlimited &&
        !std::exchange(has_asked_elsewhere_, true)) {
      elsewhere_ = (*elsewhere)();
    }
    if (room(entry.task, time_to(*first, outlook)) > 0) return std::pair(line, Action::run);
    if (line == Line::on_time && task_room(entry.task, {}) <= 0) {
      return std::pair(line, definition.overlap == Overlap::skip ? Action::skip : Action::replace);
    }
    agenda_.park(agenda_.pop(line));
  }
}

bool Planner::has_pick(Outlook outlook) {
  if (find_pick(outlook, nullptr)) return true;
  agenda_.unpark([&](const Agenda::Item& first) {
    return std::min<std::int64_t>(room(first.task, time_to(first, outlook)), 1);
  });
  return find_pick(outlook, nullptr).has_value();
}

std::vector<store::Pick> Planner::pick(Outlook outlook, const Elsewhere& elsewhere) {
  has_asked_elsewhere_ = false;
  agenda_.unpark([&](const Agenda::Item& first) { return room(first.task, time_to(first, outlook)); });
  std::vector<store::Pick> picks;
  while (std::ssize(picks) < largest_batch) {
    const auto found = find_pick(outlook, &elsewhere);
    if (!found) break;
    const auto [line, action] = *found;
    const Agenda::Item item = agenda_.pop(line);
    const Picked& picked = picked_.emplace_back(
        Picked{item, action == Action::run, needs_thread(tasks_.at(item.task).row->task)});
    picks.push_back({item.entry(), action});
    if (!picked.holds_room) continue;
    count_claim(item.task, picked.needs_thread, 1);
    if (!picked.needs_thread) ++unlaunched_;
  }
  return picks;
}

void Planner::put_back() {
  for (const Picked& picked : picked_) agenda_.restore(picked.item);
  claimed({});
}

void Planner::claimed(const store::Claimed& claimed) {
  for (const Picked& picked : picked_) {
    if (picked.holds_room) count_claim(picked.item.task, picked.needs_thread, -1);
  }
  picked_.clear();
  for (const store::Attempt& attempt : claimed.attempts)
    count_claim(attempt.run.task_id, needs_thread(attempt.task->task), 1);
  for (const store::Entry& entry : claimed.entries) entry_is(entry);
  for (const store::Entry& entry : claimed.waiting) agenda_.park(entry, Line::on_time);
  if (!setup_.may_guess) return;
  // A pick that comes to nothing is the quickest of jobs. Without this, a mass of them would go ten at a
  // time.
  for (const store::Id task : claimed.fruitless) {
    tasks_.at(task).pace.add(now_);
    pool_pace_.add(now_);
  }
}

void Planner::ended(const Execution& execution) {
  const store::RunRow& run = execution.claim().run;
  count_claim(run.task_id, execution.needs_thread(), -1);
  Pace& pace = tasks_.at(run.task_id).pace;
  if (run.status == RunStatus::queued) {
    pace = {};
  } else if (run.finished - run.started.value_or(run.finished) < Pace::quick && setup_.may_guess) {
    pace.add(now_);
    if (execution.needs_thread()) pool_pace_.add(now_);
  }
}

void Planner::count_claim(store::Id task, bool needs_thread, std::int64_t change) {
  tasks_.at(task).claims += change;
  (needs_thread ? pool_claims_ : direct_claims_) += change;
}

std::optional<Instant> Planner::next_look(Outlook last) {
  std::optional<Instant> look;
  for (const Line line : Agenda::lines) {
    const Agenda::Item* head = agenda_.head(line);
    if (head == nullptr || head->turn() <= last.reach(line)) continue;
    look = std::min(last.now + (head->turn() - last.reach(line)), look.value_or(Instant::max()));
  }
  return look;
}

std::optional<Instant> Planner::earliest() {
  std::optional<Instant> time;
  for (const Line line : {Line::pool, Line::direct, Line::on_time}) {
    if (const Agenda::Item* head = agenda_.head(line))
      time = std::min(head->time, time.value_or(Instant::max()));
  }
  return time;
}

}  // namespace detent::engine
