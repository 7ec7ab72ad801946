#pragma once

#include "nodes.hpp"
#include "store/tables/run_row.hpp"

// What the store does when a node has died, or one starts.

namespace detent::store {

std::vector<RunRow> claims_of(Transaction& transaction, Id node);

struct Loss {
  NodeRow node;
  /// How long it has been out of touch. Nothing, if it is known to be dead.
  std::optional<Duration> silence;
};
/// Marks a node dead, and recovers the claims that keep no slot: what had not started is queued again, and
/// the rest get their outcomes or are interrupted. Returns how many keep their slots, or nothing if the node
/// has been seen since, or has been dealt with already.
std::optional<std::size_t> reap(Transaction& transaction, const Loss& loss);
/// Whether reaping an awaited node again would change anything.
bool is_due_for_reaping(Transaction& transaction, const Loss& loss);
/// Takes an operator's word that the nodes of that name which are out of touch are dead. Throws NotFound.
void declare_dead(Transaction& transaction, std::string_view name);

/// For live claims whose node knows nothing of them, since the store has lost the commits that ended them.
void interrupt_forgotten(Transaction& transaction, std::vector<RunRow> claims);

/// Gives invalid triggers another try, since this node may know a zone that another did not.
void recheck_invalid(Transaction& transaction);
/// That, and starts over the schedules that count from a start, for the tasks that the node can run.
void start_up(Transaction& transaction, const Capabilities& capabilities);

}  // namespace detent::store
