#pragma once

#include "counters.hpp"

namespace detent::store {

/// What nodes must read again, or do. The id is of that kind of thing.
enum class Topic {
  service,      ///< Which services have files, or what nodes can run. There is no id.
  task,         ///< Its definition.
  all_of_task,  ///< Its triggers and queued runs.
  trigger,
  queued,
  cancel,   ///< Stop a live attempt, for an operator.
  replace,  ///< Stop a live attempt, for a later run.
};
std::string_view to_string(Topic topic);

/// A range of ids.
struct Announcement {
  Topic topic = Topic::task;
  Id first = 0;
  Id last = 0;
};

/// detent_changes: how a transaction tells running nodes what it did. Its announcements are written as it
/// commits, so the queries here see those of earlier transactions only.
class ChangeFeed {
 public:
  ChangeFeed(Connection& connection, Counters& counters) : connection_(connection), counters_(counters) {}

  /// `matters_from` is how soon nodes need to know.
  void announce(Topic topic, Id id, Instant matters_from = Instant::min());
  /// The earliest of those, or nothing if nothing was announced.
  std::optional<Instant> matters_from() const { return matters_from_; }

  Id latest() const { return counters_.announcement; }
  /// Those after `seen`, or nothing if some of them have been pruned.
  std::optional<std::vector<Announcement>> since(Id seen);
  /// Those that ask attempts which are still live to stop. They are never pruned.
  std::vector<Announcement> pending_stops();
  /// Those of the live attempts that an operator has cancelled, in order. Their node may never have heard.
  std::vector<Id> cancelled_among(std::vector<Id> seqs);
  bool is_being_replaced(Id seq);
  /// A node that falls behind what this leaves reads everything again.
  void prune();

  void write();

 private:
  Connection& connection_;
  Counters& counters_;
  std::vector<std::pair<Topic, Id>> unwritten_;
  std::optional<Instant> matters_from_;
};

}  // namespace detent::store
