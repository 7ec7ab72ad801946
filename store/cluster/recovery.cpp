#include "recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "journal.hpp"
#include "store/definitions/check.hpp"
#include "store/firing/complete.hpp"
#include "store/firing/next_time.hpp"
#include "store/firing/takeover.hpp"

namespace detent::store {
namespace {

bool keeps_slot(const RunRow& claim, const Loss& loss) {
  return loss.silence && *loss.silence < slot_kept_for(claim, loss.node.info.last_seen);
}

std::string cause_of_loss(const RunRow& run, const Loss& loss) {
  const std::string& name = loss.node.info.name;
  if (!run.started) return fmt::format("node {} was lost with this claim; it may have started", name);
  if (!loss.silence) return fmt::format("node {} died during the run", name);
  return fmt::format("node {} was out of touch for {}", name,
                     format_duration(std::chrono::floor<std::chrono::seconds>(*loss.silence)));
}

void recover_claims(Transaction& transaction, const Loss& loss, std::vector<RunRow> claims) {
  const NodeRow& node = loss.node;
  const Journal::Evidence evidence =
      Journal::read(transaction.session().database.liveness(), node.journal, node.id, node.exchanges);
  transaction.triggers().preload({std::from_range, claims | std::views::transform(&RunRow::trigger_id)});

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
                                : cause_of_loss(run, loss);
    }
    ended.push_back(transaction.runs().attempt(std::move(run)));
    ended.back().uninstall = has_outcome && entry->uninstall;
  }
  end_unowned(transaction, live_table(), std::move(ended));
  release(transaction, std::move(unstarted));
}

}  // namespace

std::vector<RunRow> claims_of(Transaction& transaction, Id node) {
  std::vector<RunRow> claims;
  transaction.db().query(live_table().select("WHERE node = ?1 ORDER BY seq"), {node},
                         [&](Values row) { claims.push_back(RunRow::read_live(row)); });
  return claims;
}

std::optional<std::size_t> reap(Transaction& transaction, const Loss& loss) {
  // Leases are renewed outside the write lock, so one may have been since it was read.
  const auto exchanges = transaction.db().integer(
      "UPDATE detent_nodes SET state = 'dead', capabilities = NULL WHERE id = ?1 AND seen_at = ?2 "
      "AND (state IN ('alive', 'draining') OR awaited = 1) RETURNING batch",
      {loss.node.id, loss.node.info.last_seen});
  if (!exchanges) return std::nullopt;
  Loss latest = loss;
  latest.node.exchanges = *exchanges;
  std::vector<RunRow> claims = claims_of(transaction, loss.node.id);
  const std::size_t kept =
      std::erase_if(claims, [&](const RunRow& claim) { return keeps_slot(claim, loss); });
  transaction.db().query("UPDATE detent_nodes SET awaited = ?2 WHERE id = ?1", {loss.node.id, kept > 0});
  recover_claims(transaction, latest, std::move(claims));
  return kept;
}

bool is_due_for_reaping(Transaction& transaction, const Loss& loss) {
  const std::vector<RunRow> claims = claims_of(transaction, loss.node.id);
  return claims.empty() ||
         !std::ranges::all_of(claims, [&](const RunRow& claim) { return keeps_slot(claim, loss); });
}

void declare_dead(Transaction& transaction, std::string_view name) {
  const std::vector<NodeRow> living = living_nodes(transaction);
  bool is_known = false;
  for (const NodeRow& node : notable_nodes(transaction)) {
    if (node.info.name != name || std::ranges::contains(living, node.id, &NodeRow::id)) continue;
    is_known = true;
    reap(transaction, {node, std::nullopt});
  }
  if (!is_known) throw NotFound(fmt::format("no node '{}' is out of touch", name));
}

void interrupt_forgotten(Transaction& transaction, std::vector<RunRow> claims) {
  std::vector<Attempt> ended;
  for (RunRow& run : claims) {
    run.status = RunStatus::interrupted;
    run.finished = transaction.now();
    run.message = "the store lost its outcome in a failover or a restore";
    ended.push_back(transaction.runs().attempt(std::move(run)));
  }
  end_unowned(transaction, live_table(), std::move(ended));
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
