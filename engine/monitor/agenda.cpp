#include "agenda.hpp"

namespace detent::engine {
namespace {

constexpr std::int64_t kinds = store::Entry::kinds;

std::int64_t key_of(const store::Entry& entry) {
  return entry.id * kinds + static_cast<std::int64_t>(entry.kind);
}

}  // namespace

store::Entry Agenda::Item::entry() const {
  return {static_cast<store::Entry::Kind>(key % kinds), key / kinds, task, priority, time};
}

void Agenda::put(const store::Entry& entry, Line line, Duration delay) {
  restore(stamped(entry, line, delay));
  if (items_ > 2 * stamps_.size() + 1024) rearrange([](Item&) {});
}

void Agenda::park(const store::Entry& entry, Line line) { park(stamped(entry, line, {})); }

void Agenda::erase(const store::Entry& entry) { stamps_.erase(key_of(entry)); }

const Agenda::Item* Agenda::head(Line line) {
  Queue& queue = lines_.at(static_cast<std::size_t>(line));
  while (!queue.empty() && !is_current(queue.top())) take(queue);
  return queue.empty() ? nullptr : &queue.top();
}

Agenda::Item Agenda::pop(Line line) { return take(lines_.at(static_cast<std::size_t>(line))); }

void Agenda::unpark(const std::function<std::int64_t(const Item&)>& room) {
  for (auto parked = parked_.begin(); parked != parked_.end();) {
    Queue& queue = parked->second;
    for (std::int64_t left = room(queue.top()); left > 0 && !queue.empty();) {
      if (const Item item = take(queue); is_current(item)) {
        restore(item);
        --left;
      }
    }
    parked = queue.empty() ? parked_.erase(parked) : std::next(parked);
  }
}

void Agenda::rearrange(const std::function<void(Item&)>& place) {
  std::vector<Item> all;
  all.reserve(stamps_.size());
  const auto keep = [&](const Item& item) {
    if (is_current(item)) all.push_back(item);
  };
  for (Queue& queue : lines_) queue.drain(keep);
  for (auto& [task, queue] : parked_) queue.drain(keep);
  parked_.clear();
  items_ = 0;
  for (Item& item : all) {
    place(item);
    restore(item);
  }
}

Agenda::Item Agenda::stamped(const store::Entry& entry, Line line, Duration delay) {
  const std::int64_t key = key_of(entry);
  return {entry.time.value_or(Instant()),
          key,
          static_cast<std::int32_t>(entry.task),
          entry.priority,
          stamps_[key] = ++last_stamp_,
          static_cast<std::int16_t>(delay.count()),
          line};
}

bool Agenda::is_current(const Item& item) const {
  const auto found = stamps_.find(item.key);
  return found != stamps_.end() && found->second == item.stamp;
}

void Agenda::push(Queue& queue, const Item& item) {
  queue.push(item);
  ++items_;
}

Agenda::Item Agenda::take(Queue& queue) {
  --items_;
  return queue.pop();
}

}  // namespace detent::engine
