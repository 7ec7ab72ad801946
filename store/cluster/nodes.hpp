#pragma once

#include "capabilities.hpp"

// The nodes of a store.

namespace detent::store {

struct NodeRow {
  Id id = 0;
  NodeInfo info;
  std::string journal;
  std::int64_t format = 0;     ///< That its release writes.
  std::int64_t exchanges = 0;  ///< How many it has committed.
};

/// The nodes that have neither left nor been reaped, oldest first.
std::vector<NodeRow> members(Transaction& transaction);
/// Whether an expired lease proves a node dead. It does not just after an outage, in which none could renew.
enum class Leases { ignored, count };
/// Those of `nodes` that are dead.
std::vector<NodeRow> find_dead(Transaction& transaction, std::vector<NodeRow> nodes, Leases leases);
/// The members that are not.
std::vector<NodeRow> living_nodes(Transaction& transaction);

Id join(Transaction& transaction, const std::string& name, const std::string& journal,
        const Capabilities& capabilities, NodeInfo::State state);
void set_capabilities(Transaction& transaction, Id node, const Capabilities& capabilities);
/// Records that the node has committed its exchange of that number.
void record_exchange(Transaction& transaction, Id node, std::int64_t exchange);
/// The node must hold no claim.
void leave(Transaction& transaction, Id node);

/// Renews a lease, outside any transaction. Returns the server's time, or nothing if the node has been
/// reaped.
std::optional<Instant> renew_lease(Connection& connection, const Database& database, Id node);

void drain(Transaction& transaction, std::string_view name, bool draining);
std::vector<NodeInfo> list_nodes(Transaction& transaction);

}  // namespace detent::store
