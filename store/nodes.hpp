#pragma once

#include "abilities.hpp"

// Who is in the store, and what becomes of the claims of one who has gone.

namespace detent::store {

/// On a database server, a node that has not renewed its lease for this long is dead.
inline constexpr Duration lease = std::chrono::seconds(10);

struct NodeRow {
  Id id = 0;
  NodeInfo info;
  std::string journal;
  std::int64_t batch = 0;  ///< How many exchanges it has committed.
};

/// The time that leases go by: a database server's own.
Instant lease_time(Transaction& transaction);

/// The nodes that have neither left nor been reaped, oldest first.
std::vector<NodeRow> members(Transaction& transaction);
/// Those of `nodes` that are dead. A lease counts only `by_lease`.
std::vector<NodeRow> the_dead(Transaction& transaction, std::vector<NodeRow> nodes, bool by_lease);

Id join(Transaction& transaction, const std::string& name, const std::string& journal,
        const Abilities& abilities, NodeInfo::State state);
void set_abilities(Transaction& transaction, Id node, const Abilities& abilities);
/// Starts over the schedules that count from a start, for the tasks that the node can run, and gives invalid
/// triggers another try, since this node may know a zone that another did not.
void start_up(Transaction& transaction, const Abilities& abilities);
/// The node must hold no claim.
void leave(Transaction& transaction, Id node);

/// Settles a dead node's claims: what had not started is queued again, and the rest get their outcomes or are
/// interrupted. Returns false if the node turns out to be alive, or has been reaped already.
bool reap(Transaction& transaction, Id node, bool by_lease);

/// Renews a lease, outside any transaction. Returns the server's time, or nothing if the node has been
/// reaped.
std::optional<Instant> renew_lease(Connection& connection, const Database& database, Id node);

void drain(Transaction& transaction, std::string_view name, bool draining);
std::vector<NodeInfo> list_nodes(Transaction& transaction);

/// Says why no live node can run a task. With no node alive, that is not any one task's problem.
class Coverage {
 public:
  explicit Coverage(Transaction& transaction);
  std::string problem(const TaskRow& task) const;

 private:
  Placement placement_;
  std::vector<Abilities> nodes_;
};

}  // namespace detent::store
