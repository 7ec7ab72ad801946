#include "planner.hpp"

#include <unordered_set>

namespace detent::engine {
namespace {

using Line = Agenda::Line;

Duration time_to(const Agenda::Item& item, Outlook outlook) {
  return std::clamp(item.time - outlook.now, Duration::zero(), outlook.lead);
}

}  // namespace

std::int64_t Planner::room_for(const Agenda::Item& item, Outlook outlook) const {
  const store::TaskRow* task = updater_.runnable_task(item.task);
  // What this node can no longer run leaves the agenda when it is chosen.
  return task == nullptr ? largest_batch : capacity_.room(*task, time_to(item, outlook));
}

std::optional<Planner::Choice> Planner::choose(Outlook outlook) {
  while (true) {
    const Agenda::Item* first = nullptr;
    for (const Line line : Agenda::lines) {
      const Agenda::Item* head = agenda_.head(line);
      if (head == nullptr || head->turn() > outlook.reach(line)) continue;
      if (first != nullptr && head->comes_after(*first)) continue;
      if (line != Line::pool || capacity_.pool_room(time_to(*head, outlook)) > 0) first = head;
    }
    if (first == nullptr) return std::nullopt;

    const Line line = first->line;
    const store::TaskRow* task = updater_.runnable_task(first->task);
    if (task == nullptr) {
      agenda_.erase(first->entry());
    } else if (capacity_.room(*task, time_to(*first, outlook)) > 0) {
      return Choice{line, task, true};
    } else if (line == Line::on_time && capacity_.is_at_limit(*task)) {
      return Choice{line, task, false};
    } else {
      agenda_.park(agenda_.pop(line));
    }
  }
}

bool Planner::has_pick(Outlook outlook) {
  if (choose(outlook)) return true;
  agenda_.unpark(
      [&](const Agenda::Item& first) { return std::min<std::int64_t>(room_for(first, outlook), 1); });
  return choose(outlook).has_value();
}

std::vector<store::Pick> Planner::pick(Outlook outlook) {
  agenda_.unpark([&](const Agenda::Item& first) { return room_for(first, outlook); });
  std::vector<store::Pick> picks;
  std::vector<const store::TaskRow*> held;
  while (std::ssize(picks) < largest_batch) {
    const auto choice = choose(outlook);
    if (!choice) break;
    const Agenda::Item& item = picked_.emplace_back(agenda_.pop(choice->line));
    picks.push_back(
        {item.entry(), choice->has_room, capacity_.in_turn(*choice->task, time_to(item, outlook))});
    if (choice->has_room) capacity_.hold(*held.emplace_back(choice->task), 1);
  }
  // The picks counted as claims only so that they would share the room. `claimed` counts the real ones.
  for (const store::TaskRow* task : held) capacity_.hold(*task, -1);
  return picks;
}

void Planner::put_back() {
  for (const Agenda::Item& item : picked_) agenda_.restore(item);
  picked_.clear();
}

void Planner::claimed(const store::Claimed& claimed) {
  picked_.clear();
  if (claimed.elsewhere) capacity_.set_elsewhere(*claimed.elsewhere);
  for (const store::Attempt& attempt : claimed.attempts) capacity_.hold(*attempt.task, 1);
  for (const store::Id task : claimed.fruitless) capacity_.note_fruitless(task);
  for (const store::Entry& entry : claimed.entries) updater_.set_entry(entry);
  for (const store::Entry& entry : claimed.waiting) agenda_.park(entry, Line::on_time);
  // A time that waited for one run to be replaced now has a new run to replace.
  std::unordered_set<store::Id> replaceable;
  for (const store::Attempt& attempt : claimed.attempts) {
    if (attempt.task->task.overlap == Overlap::replace) replaceable.insert(attempt.run.task_id);
  }
  if (replaceable.empty()) return;
  agenda_.unpark(
      [&](const Agenda::Item& first) { return replaceable.contains(first.task) ? largest_batch : 0; });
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
