#pragma once

#include "changes.hpp"

// The hot path: a node takes due work.

namespace detent::store {

/// An entry that a node has picked, and what it has room to do with it.
struct Pick {
  enum class Action {
    run,
    skip,     ///< Its task is at its limit, with `overlap="skip"`.
    replace,  ///< Likewise, with `overlap="replace"`: stop the oldest run, and wait for its slot.
  };

  Entry entry;
  Action action = Action::run;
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
  bool has_written = false;
  std::vector<Id> fruitless;  ///< The task of each pick that gave no attempt.
};

/// Applies the misfire rules to each pick that is due by `horizon`, advances its trigger and records the
/// rest.
Claimed claim(Transaction& transaction, Id node, std::span<const Pick> picks, Instant horizon,
              const MisfireLimits& limits);

/// Shows live attempts, which have their start times, as running.
void mark_started(Transaction& transaction, std::span<RunRow> runs);

/// How many attempts of each task are live on other nodes.
std::unordered_map<Id, int> live_elsewhere(Transaction& transaction, Id node);

/// Records that the node has committed its `batch`th exchange.
void sign_batch(Transaction& transaction, Id node, std::int64_t batch);

}  // namespace detent::store
