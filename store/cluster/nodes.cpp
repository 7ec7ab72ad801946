#include "nodes.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <detent/text.hpp>

#include <algorithm>

#include "base/file_lock.hpp"
#include "base/machine.hpp"

namespace detent::store {
namespace {

constexpr std::string_view is_member = "state IN ('alive', 'draining')";

constexpr std::string_view select_where =
    "SELECT id, name, host, pid, state, started_at, seen_at, journal, batch, format, place FROM detent_nodes "
    "WHERE ";

std::vector<NodeRow> select_nodes(Transaction& transaction, std::string_view where) {
  std::vector<NodeRow> nodes;
  transaction.db().query(fmt::format("{}{} ORDER BY id", select_where, where), {}, [&](Values row) {
    NodeRow& node = nodes.emplace_back();
    NodeInfo& info = node.info;
    read_cells(row, std::tie(node.id, info.name, info.host, info.pid, info.state, info.started,
                             info.last_seen, node.journal, node.exchanges, node.format, node.place));
  });
  return nodes;
}

}  // namespace

Instant heartbeat_time(Transaction& transaction) {
  return transaction.session().database.liveness().server_time(transaction.db()).value_or(transaction.now());
}

std::vector<NodeRow> claimants(Transaction& transaction) {
  // Not an OR, for which PostgreSQL would use neither index.
  static const std::string where = fmt::format("{} UNION ALL {}awaited = 1", is_member, select_where);
  return select_nodes(transaction, where);
}

std::vector<NodeRow> members(Transaction& transaction) { return select_nodes(transaction, is_member); }

Fate fate_of(const Database& database, const NodeRow& node, Duration silence) {
  // A store is migrated only once its older nodes count as dead, and one that comes back stays so.
  if (node.format != current_format || database.liveness().is_dead(node.journal, false)) return Fate::dead;
  if (!database.liveness().has_leases() || silence <= lease) return Fate::alive;
  // The guard of a node that was killed holds its journal for as long as one of its commands lives.
  const auto journal = database.liveness().journal_path(node.journal);
  if (journal && probe_lock(*journal) == FileLock::held) return Fate::out_of_touch;
  return has_ended(node.place, node.info.pid, silence) ? Fate::dead : Fate::out_of_touch;
}

std::vector<NodeRow> living_nodes(Transaction& transaction) {
  std::vector<NodeRow> nodes = members(transaction);
  if (nodes.empty()) return {};
  const Instant now = heartbeat_time(transaction);
  std::erase_if(nodes, [&](const NodeRow& node) {
    return fate_of(transaction.session().database, node, now - node.info.last_seen) != Fate::alive;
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

NodeRow join(Transaction& transaction, const std::string& name, const std::string& journal,
             const Capabilities& capabilities, NodeInfo::State state) {
  Connection& db = transaction.db();
  const auto former = db.integer("SELECT id FROM detent_nodes WHERE journal = ?1", {journal});
  const Id id = former ? *former : db.integer("SELECT max(id) FROM detent_nodes").value_or(0) + 1;
  db.query(
      "INSERT INTO detent_nodes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0, ?9, ?10, ?11, NULL) "
      "ON CONFLICT (id) DO UPDATE SET state = ?6, seen_at = ?8, capabilities = ?10, awaited = NULL",
      {id, name, host_name(), getpid(), journal, state, transaction.now(), heartbeat_time(transaction),
       current_format, capabilities.encode(), process_place()});
  const std::vector<NodeRow> all = members(transaction);
  return *std::ranges::find(all, id, &NodeRow::id);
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

bool leave(Transaction& transaction, Id node, const std::string& journal) {
  return transaction.db()
      .integer(fmt::format("UPDATE detent_nodes SET state = 'stopped', seen_at = ?2, "
                           "capabilities = NULL WHERE id = ?1 AND journal = ?3 AND {} RETURNING id",
                           is_member),
               {node, transaction.now(), journal})
      .has_value();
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

std::vector<NodeRow> notable_nodes(Transaction& transaction) {
  return select_nodes(
      transaction,
      fmt::format("{} OR awaited = 1 OR id IN (SELECT max(id) FROM detent_nodes GROUP BY name)", is_member));
}

}  // namespace detent::store
