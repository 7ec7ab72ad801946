#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "priority_queue.hpp"
#include "store/firing/entry.hpp"

namespace detent::engine {

/// The ordered set: what is due when, by time, then higher priority, then age. Not thread-safe.
///
/// It is several queues, so that what cannot run never stands in front of what can: one for each `Line`, and
/// one for each task that has no room. Changing or erasing an entry only outdates its old item.
class Agenda {
 public:
  enum class Line : std::uint8_t {
    pool,      ///< Waits here while the pool is full.
    direct,    ///< Needs no thread, so a full pool does not hold it up.
    on_time,   ///< Is never claimed ahead, since `overlap` depends on whether its task is busy at its time.
    backfill,  ///< Comes after everything else.
  };
  static constexpr std::array lines{Line::pool, Line::direct, Line::on_time, Line::backfill};

  struct Item {
    Instant time;
    std::int64_t key;
    std::int32_t task;
    std::int32_t priority;
    std::uint32_t stamp;
    std::int16_t delay_ms;
    Line line;

    /// When this node should look at it.
    Instant turn() const { return time + Duration(delay_ms); }
    store::Entry entry() const;
    bool comes_after(const Item& other) const {
      if ((line == Line::backfill) != (other.line == Line::backfill)) return line == Line::backfill;
      if (turn() != other.turn()) return turn() > other.turn();
      return priority != other.priority ? priority < other.priority : key > other.key;
    }
  };

  /// Replaces any entry of the same kind and id. `entry.time` must be set.
  void put(const store::Entry& entry, Line line, Duration delay);
  void erase(const store::Entry& entry);
  void clear() { *this = {}; }
  std::size_t size() const { return stamps_.size(); }

  /// Null if the line is empty.
  const Item* head(Line line);
  /// Removes the head. The entry counts as present until it is put or erased.
  Item pop(Line line);
  /// Puts back a popped item, unless it has been outdated since.
  void restore(const Item& item) { push(lines_.at(static_cast<std::size_t>(item.line)), item); }

  /// Sets a popped item aside until its task has room.
  void park(const Item& item) { push(parked_[item.task], item); }
  void park(const store::Entry& entry, Line line);
  /// Returns to their lines the first `room(first item)` parked items of each task.
  void unpark(const std::function<std::int64_t(const Item&)>& room);
  bool has_parked() const { return !parked_.empty(); }

  /// Gives each item the line and the delay that `place` sets.
  void rearrange(const std::function<void(Item&)>& place);

 private:
  using Queue = PriorityQueue<Item>;

  Item stamped(const store::Entry& entry, Line line, Duration delay);
  bool is_current(const Item& item) const;
  void push(Queue& queue, const Item& item);
  Item take(Queue& queue);

  std::array<Queue, lines.size()> lines_;
  std::unordered_map<store::Id, Queue> parked_;
  std::unordered_map<std::int64_t, std::uint32_t> stamps_;
  std::uint32_t last_stamp_ = 0;
  std::size_t items_ = 0;
};

}  // namespace detent::engine
