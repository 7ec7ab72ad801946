#pragma once

#include "admission.hpp"
#include "entry.hpp"

// The hot path: a node takes due work.

namespace detent::store {

/// An entry that a node asks for.
struct Pick {
  Entry entry;
  /// Whether the node has set room aside for it. If not, it only asks that `overlap` be applied.
  bool can_start = true;
  std::int64_t in_turn = 0;  ///< How many of the task's runs the node expects to finish soon.
};

/// The node that claims.
struct Claimant {
  Id node = 0;
  bool is_alone = false;  ///< No other node is a member, as this transaction has seen.
  Tally held;             ///< Its claims that have not ended.
  Instant horizon;        ///< It takes what is due by then.
  MisfireLimits limits;
};

struct Misfired {
  TaskPtr task;
  std::string trigger;
  Instant due;
  MisfireDecision decision;
};

struct Claimed {
  std::vector<Attempt> attempts;  ///< Live on this node, in the order picked.
  std::vector<Entry> entries;     ///< Each pick as it now stands, but for those in `waiting`.
  std::vector<Entry> waiting;     ///< Still due, for the slot of a run that is being replaced.
  std::vector<Misfired> misfires;
  std::unordered_map<Id, std::string> job_states;  ///< Of the attempts' tasks, where they have one.
  std::vector<Resource> grants;    ///< For the attempts' resources: the slots that this node may use at once.
  std::optional<Tally> elsewhere;  ///< Other nodes' claims, if they were counted.
  bool has_written = false;
  std::vector<Id> fruitless;  ///< The task of each pick that had room, and gave no attempt.
};

/// Claims each pick that is due and has room in its resources. It applies the misfire rules and `overlap`,
/// advances the trigger, and records the times that it skips.
Claimed claim(Transaction& transaction, Claimant claimant, std::span<const Pick> picks);

/// Shows live attempts, which have their start times, as running.
void mark_started(Transaction& transaction, std::span<RunRow> runs);

}  // namespace detent::store
