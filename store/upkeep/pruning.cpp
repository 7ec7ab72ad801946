#include "pruning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/schema/shown.hpp"
#include "store/tables/hold_key.hpp"

namespace detent::store {
namespace {

// A trigger's latest record stays for as long as the trigger does. The last two columns say whether a record
// is past the age limit, and whether it is troubled, for which being past the count is not enough.
constexpr std::string_view expired_records = R"(
SELECT seq, trigger_id, finished_at, {0}, {1} FROM detent_past WHERE seq > ?1 AND seq <= ?2 AND coalesce(
  (SELECT p.last_record <> seq AND ({0} OR p.records - ordinal >= CASE WHEN {1} THEN ?6 ELSE ?4 END)
   FROM detent_progress p WHERE p.id = trigger_id),
  {0})
ORDER BY seq)";

// Not a join, so that every planner looks only at the progress of those that were touched lately.
constexpr std::string_view expired_triggers = R"(
SELECT p.id, p.last_record FROM detent_progress p
WHERE p.id > ?1 AND p.id <= ?2 AND p.touched_at < ?3
  AND (SELECT d.origin = 'added'
    AND (d.presence <> 'present' OR (p.state = 'complete' AND d.follows IS NULL AND d.problem IS NULL))
    FROM detent_triggers d WHERE d.id = p.id)
  AND (p.last_record = 0 OR (p.last_record <= ?4 AND (SELECT finished_at FROM detent_past WHERE seq = p.last_record) < ?3))
  AND p.id NOT IN (SELECT trigger_id FROM detent_live)
  AND NOT EXISTS (SELECT 1 FROM detent_queued WHERE trigger_id = p.id)
ORDER BY p.id)";

std::int64_t expire_records(Transaction& transaction, const Sweep& sweep, Id last, std::int64_t kept) {
  static const std::string select =
      fmt::format(expired_records, "(seq <= ?5 AND finished_at < ?3)", shown::troubled);
  static const std::string newest_past_count = fmt::format(
      "SELECT seq FROM detent_past WHERE trigger_id = ?1 AND {} ORDER BY seq DESC LIMIT 1 OFFSET ?2",
      shown::troubled);
  struct Candidate {
    Id seq = 0;
    Id trigger = 0;
    Instant finished;
    bool is_old = false;
    bool is_troubled = false;
  };
  const std::int64_t failures_kept = std::max(kept, failures_per_trigger);
  std::vector<Candidate> candidates;
  transaction.db().query(
      select, {sweep.after, last, sweep.expiry.time, kept, sweep.expiry.seq, failures_kept}, [&](Values row) {
        Candidate& one = candidates.emplace_back();
        read_cells(row, std::tie(one.seq, one.trigger, one.finished, one.is_old, one.is_troubled));
      });

  std::unordered_map<Id, Id> surplus_until;
  std::vector<Id> expired;
  auto& pruned_until = transaction.counters().pruned_until;
  for (const Candidate& one : candidates) {
    if (one.is_troubled && !one.is_old) {
      const auto [surplus, is_new] = surplus_until.try_emplace(one.trigger);
      if (is_new)
        surplus->second =
            transaction.db().integer(newest_past_count, {one.trigger, failures_kept}).value_or(0);
      if (one.seq > surplus->second) continue;
    }
    expired.push_back(one.seq);
    pruned_until = std::max(pruned_until, std::optional(one.finished));
  }
  transaction.db().for_ids("DELETE FROM detent_past WHERE seq", expired);
  return std::ssize(expired);
}

void expire_triggers(Transaction& transaction, Id after, Id last, Expiry expiry) {
  Connection& db = transaction.db();
  std::vector<Id> triggers;
  std::vector<Id> records;
  db.query(expired_triggers, {after, last, expiry.time, expiry.seq}, [&](Values row) {
    triggers.push_back(row[0].integer());
    records.push_back(row[1].integer());
  });
  db.for_ids("DELETE FROM detent_past WHERE seq", distinct(std::move(records)));
  if (!triggers.empty()) {
    std::vector<std::string> holds;
    holds.reserve(triggers.size());
    for (const Id id : triggers) holds.push_back(hold_key::of_trigger(id));
    db.run_for_keys("DELETE FROM detent_holds WHERE scope", {}, std::vector<Value>(std::from_range, holds),
                    {});
  }
  db.for_ids("DELETE FROM detent_progress WHERE id", triggers);
  db.for_ids("DELETE FROM detent_triggers WHERE id", triggers);
  auto& expired_until = transaction.counters().expired_until;
  if (!triggers.empty()) expired_until = std::max(expired_until, std::optional(expiry.time));
}

}  // namespace

std::int64_t prune(Transaction& transaction, Sweep& sweep, const Retention& retention, std::int64_t rows) {
  Connection& db = transaction.db();
  std::optional<Id> last;
  std::int64_t deleted = 0;
  switch (sweep.stage) {
    case Sweep::Stage::history: {
      last = db.integer("SELECT seq FROM detent_past WHERE seq > ?1 ORDER BY seq LIMIT 1 OFFSET ?2",
                        {sweep.after, rows - 1});
      const bool is_crowded = last && *last < transaction.counters().record - roomy_records;
      const std::int64_t kept =
          retention.runs_per_trigger.value_or(is_crowded ? crowded_runs_per_trigger : usual_runs_per_trigger);
      deleted = expire_records(transaction, sweep, last.value_or(INT64_MAX), kept);
      if (last) sweep.records_seen += rows;
      break;
    }
    case Sweep::Stage::triggers:
      last = db.integer("SELECT id FROM detent_progress WHERE id > ?1 ORDER BY id LIMIT 1 OFFSET ?2",
                        {sweep.after, rows - 1});
      expire_triggers(transaction, sweep.after, last.value_or(INT64_MAX), sweep.expiry);
      break;
    case Sweep::Stage::logs:
    case Sweep::Stage::done:
      transaction.feed().prune();
      db.query("DELETE FROM detent_spent WHERE due_at < ?1", {sweep.expiry.time});
      // Starts that made no record, as in a crash loop. History names the others.
      db.query(
          "DELETE FROM detent_nodes WHERE batch = 0 AND state IN ('stopped', 'dead') AND seen_at < ?1 "
          "AND id < (SELECT max(id) FROM detent_nodes)",
          {sweep.expiry.time});
      sweep.stage = Sweep::Stage::done;
      return 0;
  }
  sweep.after = last.value_or(0);
  if (!last) sweep.stage = sweep.stage == Sweep::Stage::history ? Sweep::Stage::triggers : Sweep::Stage::logs;
  return deleted;
}

}  // namespace detent::store
