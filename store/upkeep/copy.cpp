#include "copy.hpp"

#include <fmt/format.h>

#include "store/cluster/recovery.hpp"
#include "store/db/layout.hpp"
#include "store/schema/tables.hpp"

namespace detent::store {
namespace {

std::int64_t count_of(Transaction& transaction, std::string_view rows) {
  return transaction.db().integer(fmt::format("SELECT count(*) FROM {}", rows)).value_or(0);
}

Loss loss_of(Transaction& transaction, const NodeRow& node) {
  const Duration silence = heartbeat_time(transaction) - node.info.last_seen;
  if (fate_of(transaction.session().database, node, silence) == Fate::dead) return {node, std::nullopt};
  return {node, silence};
}

}  // namespace

void require_no_nodes(Transaction& transaction) {
  const std::vector<NodeRow> all = members(transaction);
  const std::vector<NodeRow> living = living_nodes(transaction);
  for (const NodeRow& node : all) {
    if (!std::ranges::contains(living, node.id, &NodeRow::id) &&
        reap(transaction, loss_of(transaction, node)))
      continue;
    throw Conflict(fmt::format("node {} (pid {}) is running on {}; stop it first", node.info.name,
                               node.info.pid, transaction.session().database.location()));
  }
}

CopyCount copy_store(Transaction& source, Transaction& target) {
  const std::string& location = target.session().database.location();
  if (count_of(target, "detent_tasks") + count_of(target, "detent_calendars") > 0)
    throw Conflict(location + " already holds a schedule; copy to a new file or an empty schema");
  require_no_nodes(target);

  for (const auto& [table, columns] :
       read_layout(target.db(), target.session().database.dialect(), table_names())) {
    target.db().query("DELETE FROM " + table);
    copy_rows(source.db(), target.db(), table, columns);
  }
  target.counters() = source.counters();
  return {location, count_of(source, "tasks"),
          count_of(source, "detent_triggers WHERE presence <> 'deleted'"),
          count_of(source, "detent_past") + count_of(source, "detent_queued")};
}

}  // namespace detent::store
