#pragma once

#include "nodes.hpp"

// What the store does when a node has died, or one starts.

namespace detent::store {

/// Marks a node dead, and recovers its claims: what had not started is queued again, and the rest get their
/// outcomes or are interrupted. Returns false if the node has been seen since, or has been reaped already.
bool reap(Transaction& transaction, const NodeRow& node);

/// Gives invalid triggers another try, since this node may know a zone that another did not.
void recheck_invalid(Transaction& transaction);
/// That, and starts over the schedules that count from a start, for the tasks that the node can run.
void start_up(Transaction& transaction, const Capabilities& capabilities);

}  // namespace detent::store
