#include "nodes.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <detent/text.hpp>

#include <algorithm>

#include "base/machine.hpp"

namespace detent::store {
namespace {

constexpr std::string_view is_member = "state IN ('alive', 'draining')";

std::vector<NodeRow> select_nodes(Transaction& transaction, std::string_view where) {
  std::vector<NodeRow> nodes;
  transaction.db().query(
      fmt::format(
          "SELECT id, name, host, pid, state, started_at, seen_at, journal, batch, format FROM detent_nodes "
          "WHERE {} ORDER BY id",
          where),
      {}, [&](Values row) {
        NodeRow& node = nodes.emplace_back();
        NodeInfo& info = node.info;
        read_cells(row, std::tie(node.id, info.name, info.host, info.pid, info.state, info.started,
                                 info.last_seen, node.journal, node.exchanges, node.format));
      });
  return nodes;
}

/// The time that `last_seen` goes by.
Instant heartbeat_time(Transaction& transaction) {
  return transaction.session().database.liveness().server_time(transaction.db()).value_or(transaction.now());
}

}  // namespace

std::vector<NodeRow> members(Transaction& transaction) { return select_nodes(transaction, is_member); }

bool is_dead(const Database& database, const NodeRow& node, bool has_lease_expired) {
  // A store is migrated only once its older nodes count as dead, and one that comes back stays so.
  return node.format != current_format || database.liveness().is_dead(node.journal, has_lease_expired);
}

std::vector<NodeRow> living_nodes(Transaction& transaction) {
  std::vector<NodeRow> nodes = members(transaction);
  if (nodes.empty()) return {};
  const Instant expired = heartbeat_time(transaction) - lease;
  std::erase_if(nodes, [&](const NodeRow& node) {
    return is_dead(transaction.session().database, node, node.info.last_seen < expired);
  });
  return nodes;
}

std::map<Id, Capabilities> capabilities_of(Transaction& transaction, std::span<const Id> nodes) {
  std::map<Id, Capabilities> found;
  transaction.db().for_ids("SELECT id, capabilities FROM detent_nodes WHERE id", nodes, [&](Values row) {
    found.emplace(row[0].integer(), Capabilities::decode(row[1].text()));
  });
  return found;
}

Id join(Transaction& transaction, const std::string& name, const std::string& journal,
        const Capabilities& capabilities, NodeInfo::State state) {
  const Id id = transaction.db().integer("SELECT max(id) FROM detent_nodes").value_or(0) + 1;
  transaction.db().query("INSERT INTO detent_nodes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0, ?9, ?10)",
                         {id, name, host_name(), getpid(), journal, state, transaction.now(),
                          heartbeat_time(transaction), current_format, capabilities.encode()});
  return id;
}

void set_capabilities(Transaction& transaction, const std::string& journal,
                      const Capabilities& capabilities) {
  transaction.db().query(
      fmt::format("UPDATE detent_nodes SET capabilities = ?2 WHERE journal = ?1 AND {}", is_member),
      {journal, capabilities.encode()});
  transaction.feed().announce(Topic::service, 0);
}

void record_exchange(Transaction& transaction, Id node, std::int64_t exchange) {
  // Where there are leases, only their renewal says that a node was seen.
  const bool has_leases = transaction.session().database.liveness().has_leases();
  transaction.db().query("UPDATE detent_nodes SET batch = ?2, seen_at = coalesce(?3, seen_at) WHERE id = ?1",
                         {node, exchange, has_leases ? std::nullopt : std::optional(transaction.now())});
}

void leave(Transaction& transaction, Id node, const std::string& journal) {
  transaction.db().query(fmt::format("UPDATE detent_nodes SET state = 'stopped', seen_at = ?2, "
                                     "capabilities = NULL WHERE id = ?1 AND journal = ?3 AND {}",
                                     is_member),
                         {node, transaction.now(), journal});
}

std::optional<Instant> renew_lease(Connection& connection, const Database& database, Id node) {
  const auto time = connection.integer(
      fmt::format("UPDATE detent_nodes SET seen_at = {} WHERE id = ?1 AND {} RETURNING seen_at",
                  database.dialect().now(), is_member),
      {node});
  return time ? std::optional(Instant(Duration(*time))) : std::nullopt;
}

void drain(Transaction& transaction, std::string_view name, bool draining) {
  std::vector<std::string> names;
  for (const NodeRow& node : living_nodes(transaction)) names.push_back(node.info.name);
  if (!std::ranges::contains(names, name)) {
    throw NotFound(fmt::format("there is no live node '{}'{}", name, suggestion(name, names)));
  }
  transaction.db().query(fmt::format("UPDATE detent_nodes SET state = ?2 WHERE name = ?1 AND {}", is_member),
                         {name, draining ? NodeInfo::State::draining : NodeInfo::State::alive});
}

std::vector<NodeInfo> list_nodes(Transaction& transaction) {
  const std::vector<NodeRow> living = living_nodes(transaction);
  std::vector<NodeInfo> nodes;
  for (NodeRow& node :
       select_nodes(transaction,
                    fmt::format("{} OR id IN (SELECT max(id) FROM detent_nodes GROUP BY name)", is_member))) {
    const bool is_living = std::ranges::contains(living, node.id, &NodeRow::id);
    if (!is_living && node.info.state != NodeInfo::State::stopped) node.info.state = NodeInfo::State::dead;
    if (is_living) {
      node.info.running =
          transaction.db()
              .integer("SELECT count(*) FROM detent_live WHERE node = ?1 AND started_at IS NOT NULL",
                       {node.id})
              .value_or(0);
    }
    nodes.push_back(std::move(node.info));
  }
  return nodes;
}

}  // namespace detent::store
