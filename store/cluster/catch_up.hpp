#pragma once

#include "capabilities.hpp"
#include "store/firing/entry.hpp"

// How a node keeps up with what others do to the store.

namespace detent::store {

class FeedReader {
 public:
  /// Everything is about to be told again.
  virtual void forget_all() = 0;
  virtual void placement_is(Placement placement) = 0;
  /// Comes before any of the task's entries.
  virtual void task_is(TaskPtr task) = 0;
  virtual void entry_is(const Entry& entry) = 0;
  /// `why` is `cancel` or `replace`.
  virtual void stop(Id seq, Topic why) = 0;

 protected:
  ~FeedReader() = default;
};

/// Tells of what was announced after `seen`, or of everything if that is nothing or too long ago. Returns the
/// new `seen`.
Id catch_up(Transaction& transaction, std::optional<Id> seen, FeedReader& reader);
void read_entries_of_tasks(Transaction& transaction, std::span<const Id> tasks, FeedReader& reader);

}  // namespace detent::store
