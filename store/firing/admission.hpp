#pragma once

#include <array>

#include "store/tables/transaction.hpp"

// Whether a run may start. The store decides it here when a node claims, and a node asks the same functions
// to see what is worth asking for.

namespace detent::store {

/// Whether nothing holds the trigger back, whether or not it has a next time.
bool is_in_force(const TriggerRow& row, const TaskRow& task);

/// The same but for pauses, under which a follower is still made, and waits.
bool takes_followers(const TriggerRow& row, const TaskRow& task);

/// What becomes of an attempt that has not started, given its trigger and task as they are now.
struct Verdict {
  enum class Kind { go, hold, cancel } kind = Kind::go;
  std::string_view reason;
};
Verdict judge_unstarted(Transaction& transaction, const RunRow& run);

/// Something of which each run under way takes a slot, on whichever node.
struct ResourceName {
  enum class Kind {
    task,  ///< A task's own `concurrency`.
  };
  Kind kind;
  Id id;

  bool operator==(const ResourceName&) const = default;
  struct Hash {
    std::size_t operator()(const ResourceName& name) const { return static_cast<std::size_t>(name.id); }
  };
};
template <class T>
using ByResource = std::unordered_map<ResourceName, T, ResourceName::Hash>;

struct Resource {
  static constexpr std::int64_t unlimited = INT32_MAX;

  ResourceName name;
  std::int64_t slots;
};
/// A run needs a slot of each. Unlimited ones are listed too, so that runs are counted before a limit is set.
std::array<Resource, 1> resources_of(const TaskRow& task);
bool is_limited(const TaskRow& task);

/// A count of claims for each resource.
class Tally {
 public:
  void add(const TaskRow& task, std::int64_t claims);
  std::int64_t operator[](const ResourceName& name) const;

 private:
  ByResource<std::int64_t> claims_;
};

/// Who holds the resources, as one node sees it.
///
/// A node's grant is the slots that other nodes' claims leave. It may hold more claims than that, and run
/// them in turn. The others count every one of those claims, so the runs under way never pass the limit.
struct Occupancy {
  Tally here;
  Tally elsewhere;

  /// How many of the resource's slots this node may use at once.
  std::int64_t grant(const Resource& resource) const { return resource.slots - elsewhere[resource.name]; }
  /// How many more of the task's runs it may claim, if it can soon get through `in_turn` of them.
  std::int64_t room(const TaskRow& task, std::int64_t in_turn) const;
};

/// Counts the claims of all nodes but this one.
Tally claims_elsewhere(Transaction& transaction, Id node);

}  // namespace detent::store
