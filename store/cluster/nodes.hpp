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
  std::string place;           ///< Its `process_place`.
};

/// The nodes that have neither left nor been reaped, oldest first.
std::vector<NodeRow> members(Transaction& transaction);
/// Those that may have claims: the members, and the dead whose claims keep their slots for want of proof.
std::vector<NodeRow> claimants(Transaction& transaction);
/// The time that `last_seen` goes by.
Instant heartbeat_time(Transaction& transaction);

enum class Fate { alive, out_of_touch, dead };
/// `silence` is how long it has not renewed its lease.
Fate fate_of(const Database& database, const NodeRow& node, Duration silence);
/// The members that seem alive, with leases judged by the server's clock.
std::vector<NodeRow> living_nodes(Transaction& transaction);
/// By id. A node that has left has none.
std::map<Id, Capabilities> capabilities_of(Transaction& transaction, std::span<const Id> nodes);

/// A node that has been a member, as its journal tells, returns to its row.
NodeRow join(Transaction& transaction, const std::string& name, const std::string& journal,
             const Capabilities& capabilities, NodeInfo::State state);
/// This and `leave` go by the node's journal, since a store that has gone back may give its id to another.
void set_capabilities(Transaction& transaction, const std::string& journal, const Capabilities& capabilities);
/// Records that the node has committed its exchange of that number.
void record_exchange(Transaction& transaction, Id node, std::int64_t exchange);
/// Returns whether it was a member.
bool leave(Transaction& transaction, Id node, const std::string& journal);

/// Renews a lease, outside any transaction. Returns the server's time, or nothing if the node has been
/// reaped.
std::optional<Instant> renew_lease(Connection& connection, const Database& database, Id node);

void drain(Transaction& transaction, std::string_view name, bool draining);
/// The members, the awaited, and the latest of each name.
std::vector<NodeRow> notable_nodes(Transaction& transaction);

}  // namespace detent::store
