#include "ages.hpp"

#include <algorithm>

#include "base/machine.hpp"

namespace detent::store {
namespace {

/// Bounds the table under a load that has sweeps follow each other closely.
constexpr Duration between_marks = std::chrono::minutes(1);

}  // namespace

Expiry note_passage(Transaction& transaction, Passage passage, Duration age) {
  const auto boot = static_cast<std::int64_t>(boot_id() >> 1);
  const Instant now = transaction.now();
  std::optional<Duration> marked;
  Duration passed{};
  transaction.db().query(
      "SELECT age, wall, boot, steady FROM detent_ages ORDER BY age DESC LIMIT 1", {}, [&](Values row) {
        Instant wall;
        std::int64_t its_boot = 0;
        Duration steady{};
        read_cells(row, std::tie(marked, wall, its_boot, steady));
        // On one machine, until it reboots, time also counts while no node runs.
        passed = boot != 0 && its_boot == boot && passage.steady >= steady ? passage.steady - steady
                                                                           : passage.since_last;
        // Each node sees the same time pass, and it must count once.
        if (now >= wall) passed = std::min(passed, now - wall);
      });
  const Duration current = marked.value_or(Duration()) + passed;
  if (!marked || passed > between_marks) {
    transaction.db().query(
        "INSERT INTO detent_ages (age, seq, wall, boot, steady) VALUES (?1, ?2, ?3, ?4, ?5)",
        {current, transaction.counters().record, now, boot, passage.steady});
  }

  Expiry expiry;
  std::optional<Duration> mark;
  transaction.db().query("SELECT age, seq, wall FROM detent_ages WHERE age <= ?1 ORDER BY age DESC LIMIT 1",
                         {current - age},
                         [&](Values row) { read_cells(row, std::tie(mark, expiry.seq, expiry.time)); });
  if (!mark) return expiry;
  transaction.db().query("DELETE FROM detent_ages WHERE age < ?1", {mark});
  expiry.time = std::min(expiry.time + Duration(1), now - age);
  return expiry;
}

}  // namespace detent::store
