#include "agenda.hpp"

namespace detent::engine {
namespace {

constexpr std::int64_t kinds = 3;

std::int64_t key_of(const store::Entry& entry) {
  return entry.id * kinds + static_cast<std::int64_t>(entry.kind);
}

constexpr auto heap_order = [](const Agenda::Item& a, const Agenda::Item& b) { return a.comes_after(b); };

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
  Heap& heap = lines_.at(static_cast<std::size_t>(line));
  while (!heap.empty() && !is_current(heap.front())) take(heap);
  return heap.empty() ? nullptr : &heap.front();
}

Agenda::Item Agenda::pop(Line line) { return take(lines_.at(static_cast<std::size_t>(line))); }

void Agenda::unpark(const std::function<std::int64_t(const Item&)>& room) {
  for (auto parked = parked_.begin(); parked != parked_.end();) {
    Heap& heap = parked->second;
    for (std::int64_t left = room(heap.front()); left > 0 && !heap.empty();) {
      if (const Item item = take(heap); is_current(item)) {
        restore(item);
        --left;
      }
    }
    parked = heap.empty() ? parked_.erase(parked) : std::next(parked);
  }
}

void Agenda::rearrange(const std::function<void(Item&)>& place) {
  Heap all;
  const auto gather = [&](Heap heap) {
    std::erase_if(heap, [&](const Item& item) { return !is_current(item); });
    if (heap.size() > all.size()) all.swap(heap);
    all.insert(all.end(), heap.begin(), heap.end());
  };
  for (Heap& heap : lines_) gather(std::exchange(heap, {}));
  for (auto& [task, heap] : parked_) gather(std::move(heap));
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

void Agenda::push(Heap& heap, const Item& item) {
  heap.push_back(item);
  std::push_heap(heap.begin(), heap.end(), heap_order);
  ++items_;
}

Agenda::Item Agenda::take(Heap& heap) {
  std::pop_heap(heap.begin(), heap.end(), heap_order);
  const Item item = heap.back();
  heap.pop_back();
  --items_;
  return item;
}

}  // namespace detent::engine
