#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace detent::engine {

/// A priority queue of items that have `comes_after`. Items that come in order, as a trigger's next times
/// mostly do, stay in a sorted list and cost no walk through a heap.
template <class Item>
class PriorityQueue {
 public:
  bool empty() const { return heap_.empty() && first_ == sorted_.size(); }
  const Item& top() const { return is_sorted_first() ? sorted_[first_] : heap_.front(); }

  void push(const Item& item) {
    if (sorted_.empty() || !sorted_.back().comes_after(item)) return sorted_.push_back(item);
    heap_.push_back(item);
    std::ranges::push_heap(heap_, order);
  }

  Item pop() {
    const Item item = top();
    if (!is_sorted_first()) {
      std::ranges::pop_heap(heap_, order);
      heap_.pop_back();
    } else if (++first_ > sorted_.size() / 4) {
      sorted_.erase(sorted_.begin(), sorted_.begin() + static_cast<std::ptrdiff_t>(first_));
      first_ = 0;
    }
    return item;
  }

  /// Empties the queue, in no particular order.
  void drain(const auto& take) {
    const PriorityQueue all = std::exchange(*this, {});
    std::for_each(all.sorted_.begin() + static_cast<std::ptrdiff_t>(all.first_), all.sorted_.end(), take);
    std::ranges::for_each(all.heap_, take);
  }

 private:
  static constexpr auto order = [](const Item& a, const Item& b) { return a.comes_after(b); };

  bool is_sorted_first() const {
    return heap_.empty() || (first_ < sorted_.size() && heap_.front().comes_after(sorted_[first_]));
  }

  std::vector<Item> sorted_;
  std::size_t first_ = 0;  ///< Those before it have been popped.
  std::vector<Item> heap_;
};

}  // namespace detent::engine
