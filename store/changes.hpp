#pragma once

#include "abilities.hpp"

// How a node keeps up with what others do to the store.

namespace detent::store {

/// A trigger or a queued run, and when it wants a node. It is a hint: the store decides at the claim.
struct Entry {
  enum class Kind { trigger, queued, backfill };

  Kind kind = Kind::trigger;
  Id id = 0;  ///< The trigger's, or the run's seq.
  Id task = 0;
  int priority = 5;
  std::optional<Instant> time;  ///< Nothing if it wants none.
};

class ChangeSink {
 public:
  /// Everything is about to be told again.
  virtual void forget_all() = 0;
  virtual void placement_is(Placement placement) = 0;
  /// Comes before any of the task's entries.
  virtual void task_is(TaskPtr task) = 0;
  virtual void entry_is(const Entry& entry) = 0;
  /// `why` is `cancel` or `replace`.
  virtual void stop(Id seq, ChangeKind why) = 0;

 protected:
  ~ChangeSink() = default;
};

/// Tells of the changes after `seen`, or of everything if that is nothing or too long ago. Returns the new
/// `seen`.
Id read_changes(Transaction& transaction, std::optional<Id> seen, ChangeSink& sink);
void read_entries_of_tasks(Transaction& transaction, std::span<const Id> tasks, ChangeSink& sink);

}  // namespace detent::store
