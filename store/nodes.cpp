#include "nodes.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>

#include "endings.hpp"
#include "journal.hpp"
#include "planning.hpp"

namespace detent::store {
namespace {

constexpr std::string_view is_member = "state IN ('alive', 'draining')";

std::vector<NodeRow> select_nodes(Transaction& transaction, std::string_view where) {
  std::vector<NodeRow> nodes;
  transaction.db_unflushed().query(
      fmt::format("SELECT id, name, host, pid, state, started_at, seen_at, journal, batch FROM detent_nodes "
                  "WHERE {} ORDER BY id",
                  where),
      {}, [&](Values row) {
        NodeRow& node = nodes.emplace_back();
        NodeInfo& info = node.info;
        read_cells(row, std::tie(node.id, info.name, info.host, info.pid, info.state, info.started,
                                 info.last_seen, node.journal, node.batch));
      });
  return nodes;
}

const Database& database_of(Transaction& transaction) { return *transaction.session().database; }

void settle_claims(Transaction& transaction, const NodeRow& node) {
  const Journal::Evidence evidence =
      Journal::read(database_of(transaction), node.journal, node.id, node.batch);
  std::vector<RunRow> claims;
  std::vector<Id> triggers;
  transaction.db().query(select_from(live_table, "WHERE node = ?1 ORDER BY seq"), {node.id}, [&](Values row) {
    triggers.push_back(claims.emplace_back(RunRow::read_live(row)).trigger_id);
  });
  transaction.load_triggers(std::move(triggers), Transaction::Details::without);

  std::vector<RunRow> unstarted;
  std::vector<Attempt> ended;
  for (RunRow& run : claims) {
    const Journal::Entry* entry = evidence && evidence->contains(run.seq) ? &evidence->at(run.seq) : nullptr;
    if (evidence && entry == nullptr && !run.started) {
      unstarted.push_back(std::move(run));
      continue;
    }
    const bool has_outcome = entry != nullptr && entry->status != RunStatus::running;
    if (entry != nullptr) run.started = entry->started;
    run.status = has_outcome ? entry->status : RunStatus::interrupted;
    run.finished = has_outcome ? entry->finished : transaction.now;
    if (run.status != RunStatus::succeeded) {
      run.message = has_outcome ? fmt::format("node {} died before it had stored the details", node.info.name)
                    : run.started ? fmt::format("node {} died during the run", node.info.name)
                                  : fmt::format("node {} was lost with this claim; it may have started",
                                                node.info.name);
    }
    ended.push_back(transaction.attempt(std::move(run)));
    ended.back().uninstall = has_outcome && entry->uninstall;
  }
  end_elsewhere(transaction, live_table, std::move(ended));
  release(transaction, std::move(unstarted));
}

std::vector<NodeRow> the_living(Transaction& transaction) {
  std::vector<NodeRow> nodes = members(transaction);
  for (const NodeRow& dead : the_dead(transaction, nodes, true)) {
    std::erase_if(nodes, [&](const NodeRow& node) { return node.id == dead.id; });
  }
  return nodes;
}

}  // namespace

Instant lease_time(Transaction& transaction) {
  const Database& database = database_of(transaction);
  if (database.reach() != Database::Reach::network) return transaction.now;
  return Instant(
      Duration(transaction.db().integer(fmt::format("SELECT {}", database.server_time())).value_or(0)));
}

std::vector<NodeRow> members(Transaction& transaction) { return select_nodes(transaction, is_member); }

std::vector<NodeRow> the_dead(Transaction& transaction, std::vector<NodeRow> nodes, bool by_lease) {
  const Database& database = database_of(transaction);
  if (nodes.empty() || database.reach() == Database::Reach::connection) return {};
  const bool has_leases = database.reach() == Database::Reach::network;
  const Instant expired = has_leases && by_lease ? lease_time(transaction) - lease : Instant::min();
  std::erase_if(nodes, [&](const NodeRow& node) {
    const Journal::Holder holder = Journal::holder(database, node.journal);
    return has_leases ? holder != Journal::Holder::gone && node.info.last_seen >= expired
                      : holder == Journal::Holder::alive;
  });
  return nodes;
}

Id join(Transaction& transaction, const std::string& name, const std::string& journal,
        const Abilities& abilities, NodeInfo::State state) {
  const Id id = transaction.db().integer("SELECT max(id) FROM detent_nodes").value_or(0) + 1;
  transaction.db().query("INSERT INTO detent_nodes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0, ?9)",
                         {id, name, host_name(), getpid(), journal, state, transaction.now,
                          lease_time(transaction), abilities.encode()});
  return id;
}

void set_abilities(Transaction& transaction, Id node, const Abilities& abilities) {
  transaction.db().query("UPDATE detent_nodes SET abilities = ?2 WHERE id = ?1", {node, abilities.encode()});
}

void start_up(Transaction& transaction, const Abilities& abilities) {
  const auto invalid =
      transaction.db().integers("SELECT id FROM detent_triggers WHERE problem IS NOT NULL ORDER BY id");
  for_each_trigger(transaction, invalid, [&](TriggerRow& row) { recheck(transaction, row); });

  const Placement placement = Placement::read(transaction);
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE follows = ?1 AND presence = 'present' ORDER BY id",
      {follows_startup});
  for_each_trigger(transaction, ids, [&](TriggerRow& row) {
    if (!abilities.objection(*transaction.task(row.task_id), placement).empty()) return;
    if (const auto timing = check_trigger(transaction, row))
      plan_afresh(transaction, row, *timing, transaction.now);
    transaction.save(row);
  });
}

void leave(Transaction& transaction, Id node) {
  transaction.db().query(
      fmt::format(
          "UPDATE detent_nodes SET state = 'stopped', seen_at = ?2, abilities = NULL WHERE id = ?1 AND {}",
          is_member),
      {node, transaction.now});
}

bool reap(Transaction& transaction, Id node, bool by_lease) {
  std::vector<NodeRow> nodes = members(transaction);
  std::erase_if(nodes, [&](const NodeRow& member) { return member.id != node; });
  nodes = the_dead(transaction, std::move(nodes), by_lease);
  // Leases are renewed outside the write lock, so one may have been since it was read.
  if (nodes.empty() || !transaction.db().integer("UPDATE detent_nodes SET state = 'dead', abilities = NULL "
                                                 "WHERE id = ?1 AND seen_at = ?2 RETURNING id",
                                                 {node, nodes.front().info.last_seen})) {
    return false;
  }
  settle_claims(transaction, nodes.front());
  return true;
}

std::optional<Instant> renew_lease(Connection& connection, const Database& database, Id node) {
  const auto time = connection.integer(
      fmt::format("UPDATE detent_nodes SET seen_at = {} WHERE id = ?1 AND {} RETURNING seen_at",
                  database.server_time(), is_member),
      {node});
  return time ? std::optional(Instant(Duration(*time))) : std::nullopt;
}

void drain(Transaction& transaction, std::string_view name, bool draining) {
  std::vector<std::string> names;
  for (const NodeRow& node : the_living(transaction)) names.push_back(node.info.name);
  if (std::ranges::find(names, name) == names.end()) {
    throw NotFound(fmt::format("there is no live node '{}'{}", name, suggestion(name, names)));
  }
  transaction.db().query(fmt::format("UPDATE detent_nodes SET state = ?2 WHERE name = ?1 AND {}", is_member),
                         {name, draining ? NodeInfo::State::draining : NodeInfo::State::alive});
}

std::vector<NodeInfo> list_nodes(Transaction& transaction) {
  const std::vector<NodeRow> living = the_living(transaction);
  std::vector<NodeInfo> nodes;
  for (NodeRow& node :
       select_nodes(transaction,
                    fmt::format("{} OR id IN (SELECT max(id) FROM detent_nodes GROUP BY name)", is_member))) {
    const bool is_living = std::ranges::find(living, node.id, &NodeRow::id) != living.end();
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

Coverage::Coverage(Transaction& transaction) : placement_(Placement::read(transaction)) {
  std::vector<Id> ids;
  for (const NodeRow& node : the_living(transaction)) ids.push_back(node.id);
  transaction.db().for_ids("SELECT abilities FROM detent_nodes WHERE id", ids,
                           [&](Values row) { nodes_.push_back(Abilities::decode(row[0].text())); });
}

std::string Coverage::problem(const TaskRow& task) const {
  if (!task.problem.empty()) return task.problem;
  std::string objection;
  for (const Abilities& node : nodes_) {
    objection = node.objection(task, placement_);
    if (objection.empty()) return "";
  }
  return objection.empty() ? "" : "no live node " + objection;
}

}  // namespace detent::store
