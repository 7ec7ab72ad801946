#include "recovery.hpp"

#include <fmt/format.h>

#include "journal.hpp"
#include "store/definitions/check.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"

namespace detent::store {
namespace {

void recover_claims(Transaction& transaction, const NodeRow& node) {
  const Journal::Evidence evidence =
      Journal::read(transaction.session().database.liveness(), node.journal, node.id, node.exchanges);
  std::vector<RunRow> claims;
  std::vector<Id> triggers;
  transaction.db().query(live_table().select("WHERE node = ?1 ORDER BY seq"), {node.id}, [&](Values row) {
    triggers.push_back(claims.emplace_back(RunRow::read_live(row)).trigger_id);
  });
  transaction.triggers().preload(std::move(triggers));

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
    run.finished = has_outcome ? entry->finished : transaction.now();
    if (run.status != RunStatus::succeeded) {
      run.message = has_outcome ? fmt::format("node {} died before it had stored the details", node.info.name)
                    : run.started ? fmt::format("node {} died during the run", node.info.name)
                                  : fmt::format("node {} was lost with this claim; it may have started",
                                                node.info.name);
    }
    ended.push_back(transaction.runs().attempt(std::move(run)));
    ended.back().uninstall = has_outcome && entry->uninstall;
  }
  end_unowned(transaction, live_table(), std::move(ended));
  release(transaction, std::move(unstarted));
}

}  // namespace

bool reap(Transaction& transaction, const NodeRow& node) {
  std::vector<NodeRow> nodes = members(transaction);
  std::erase_if(nodes, [&](const NodeRow& member) { return member.id != node.id; });
  // Leases are renewed outside the write lock, so one may have been since it was read.
  if (nodes.empty() ||
      !transaction.db().integer("UPDATE detent_nodes SET state = 'dead', capabilities = NULL "
                                "WHERE id = ?1 AND seen_at = ?2 RETURNING id",
                                {node.id, node.info.last_seen})) {
    return false;
  }
  recover_claims(transaction, nodes.front());
  return true;
}

void recheck_invalid(Transaction& transaction) {
  const auto invalid =
      transaction.db().integers("SELECT id FROM detent_triggers WHERE problem IS NOT NULL ORDER BY id");
  transaction.triggers().for_each(invalid, [&](TriggerRow& row) { recheck(transaction, row); });
}

void start_up(Transaction& transaction, const Capabilities& capabilities) {
  recheck_invalid(transaction);
  const Placement placement = Placement::read(transaction);
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE follows = ?1 AND presence = 'present' ORDER BY id",
      {follows_startup});
  transaction.triggers().for_each(ids, [&](TriggerRow& row) {
    if (!capabilities.unmet_need(*transaction.tasks().get(row.task_id), placement).empty()) return;
    if (const auto timing = check_trigger(transaction, row))
      plan_afresh(transaction, row, *timing, transaction.now());
    transaction.triggers().save(row);
  });
}

}  // namespace detent::store
