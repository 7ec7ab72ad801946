#include "pruning.hpp"

#include <algorithm>

namespace detent::store {
namespace {

// A trigger's latest record stays for as long as the trigger does.
constexpr std::string_view expired_records = R"(
SELECT seq FROM detent_past WHERE seq > ?1 AND seq <= ?2 AND coalesce(
  (SELECT p.last_record <> seq AND (finished_at < ?3 OR p.records - ordinal >= ?4)
   FROM detent_progress p WHERE p.id = trigger_id),
  finished_at < ?3)
ORDER BY seq)";

// Not a join, so that every planner looks only at the progress of those that were touched lately.
constexpr std::string_view expired_triggers = R"(
SELECT p.id, p.last_record FROM detent_progress p
WHERE p.id > ?1 AND p.id <= ?2 AND p.touched_at < ?3
  AND (SELECT d.origin = 'added'
    AND (d.presence <> 'present' OR (p.state = 'complete' AND d.follows IS NULL AND d.problem IS NULL))
    FROM detent_triggers d WHERE d.id = p.id)
  AND (p.last_record = 0 OR (SELECT finished_at FROM detent_past WHERE seq = p.last_record) < ?3)
  AND p.id NOT IN (SELECT trigger_id FROM detent_live)
  AND NOT EXISTS (SELECT 1 FROM detent_queued WHERE trigger_id = p.id)
ORDER BY p.id)";

void expire_triggers(Connection& db, Id after, Id last, Instant cutoff) {
  std::vector<Id> triggers;
  std::vector<Id> records;
  db.query(expired_triggers, {after, last, cutoff}, [&](Values row) {
    triggers.push_back(row[0].integer());
    records.push_back(row[1].integer());
  });
  db.for_ids("DELETE FROM detent_past WHERE seq", distinct(std::move(records)));
  db.for_ids("DELETE FROM detent_progress WHERE id", triggers);
  db.for_ids("DELETE FROM detent_triggers WHERE id", triggers);
}

}  // namespace

std::int64_t prune(Transaction& transaction, Sweep& sweep, const Retention& retention, std::int64_t rows) {
  Connection& db = transaction.db();
  const Instant cutoff = transaction.now() - retention.age;
  std::optional<Id> last;
  std::int64_t deleted = 0;
  switch (sweep.stage) {
    case Sweep::Stage::history: {
      last = db.integer("SELECT seq FROM detent_past WHERE seq > ?1 ORDER BY seq LIMIT 1 OFFSET ?2",
                        {sweep.after, rows - 1});
      const bool is_crowded = last && *last < transaction.counters().record - roomy_records;
      const std::int64_t kept =
          std::min(retention.runs_per_trigger, is_crowded ? crowded_runs_per_trigger : INT64_MAX);
      const auto expired =
          db.integers(expired_records, {sweep.after, last.value_or(INT64_MAX), cutoff, kept});
      db.for_ids("DELETE FROM detent_past WHERE seq", expired);
      deleted = std::ssize(expired);
      if (last) sweep.records_seen += rows;
      break;
    }
    case Sweep::Stage::triggers:
      last = db.integer("SELECT id FROM detent_progress WHERE id > ?1 ORDER BY id LIMIT 1 OFFSET ?2",
                        {sweep.after, rows - 1});
      expire_triggers(db, sweep.after, last.value_or(INT64_MAX), cutoff);
      break;
    case Sweep::Stage::logs:
    case Sweep::Stage::done:
      transaction.feed().prune();
      db.query("DELETE FROM detent_spent WHERE due_at < ?1", {transaction.now() - std::chrono::days(30)});
      sweep.stage = Sweep::Stage::done;
      return 0;
  }
  sweep.after = last.value_or(0);
  if (!last) sweep.stage = sweep.stage == Sweep::Stage::history ? Sweep::Stage::triggers : Sweep::Stage::logs;
  return deleted;
}

}  // namespace detent::store
