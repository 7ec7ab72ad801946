#include "machine_zone.hpp"

#include <algorithm>
#include <unordered_set>

#include "store/firing/next_time.hpp"
#include "store/firing/zone_move.hpp"

namespace detent::store {
namespace {

using namespace std::chrono_literals;

/// A load acts in the name of its file, whose path is absolute.
bool is_load(std::string_view actor) { return actor.starts_with('/'); }

/// `was` and `is` are the file's timer as it is read in the old zone and in the new.
void move_timer(Transaction& transaction, TriggerRow& row, const Trigger& was, const Trigger& is,
                const std::string& zone) {
  const auto old_timing = row.problem.empty() ? Timing::if_valid(transaction, row) : std::nullopt;
  if (!old_timing) return row.define_zone(zone);
  const Timeline before = old_timing->timeline(row);
  Trigger moved = row.definition;
  moved.zone = zone;
  if (moved.start == was.start) moved.start = is.start;
  if (moved.end == was.end) moved.end = is.end;
  row.define(moved, cells_of(moved));

  const Timing timing = Timing::of(transaction, row);
  // One that has yet to start is planned as if its zone had been right from the first.
  const bool is_new = !row.progress.prev && row.progress.next && row.progress.next == before.first();
  const auto first = is_new && !timing.is_fixed_delay() ? timing.timeline(row).first() : std::nullopt;
  first ? set_next(transaction, row, timing, first) : move_to_zone(transaction, row, before, timing);
}

}  // namespace

bool has_zoneless_timer(const Declaration& declaration) {
  return std::ranges::any_of(declaration.triggers, [](const Trigger& one) { return one.zone.empty(); });
}

TriggersReadIn::TriggersReadIn(const Declaration& declaration, const std::string& zone)
    : given_(declaration.triggers) {
  if (zone.empty() || declaration.written_periods.empty()) return;
  reread_ = given_;
  const Zone named = Zone::named(zone);
  for (const auto& [index, start, end] : declaration.written_periods) {
    Trigger& trigger = reread_.at(index);
    if (!start.empty()) trigger.start = parse_instant(start, named);
    if (!end.empty()) trigger.end = parse_instant(end, named);
  }
}

std::string infer_zone(Transaction& transaction, const Declaration& declaration) {
  std::map<std::string, std::unordered_set<Fingerprint>> loaded_in;
  transaction.db().query(
      "SELECT zone, fingerprint, changed_by FROM detent_triggers "
      "WHERE service = ?1 AND origin IN ('declared', 'unnamed') AND problem IS NULL",
      {declaration.service}, [&](Values row) {
        if (is_load(row[2].text())) loaded_in[std::string(row[0].text())].insert(row[1].integer());
      });
  std::string commonest;
  std::ptrdiff_t most = 0;
  for (const auto& loaded : loaded_in) {
    const auto count = std::ranges::count_if(
        TriggersReadIn(declaration, loaded.first).get(),
        [&](const Trigger& one) { return one.zone.empty() && loaded.second.contains(fingerprint(one)); });
    if (count > most) std::tie(commonest, most) = std::tie(loaded.first, count);
  }
  return commonest;
}

std::int64_t move_timers(Transaction& transaction, const Declaration& declaration,
                         std::span<const std::string> names, const ZoneMove& move) {
  std::unordered_map<std::string_view, std::size_t> zoneless;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (declaration.triggers[index].zone.empty()) zoneless.emplace(names[index], index);
  }
  const TriggersReadIn before(declaration, move.from), after(declaration, move.to);
  const auto ids = transaction.db().integers(
      "SELECT id FROM detent_triggers WHERE service = ?1 AND origin <> 'added' ORDER BY id",
      {declaration.service});
  std::int64_t moved = 0;
  transaction.triggers().for_each(ids, [&](TriggerRow& row) {
    const auto found = zoneless.find(row.name);
    if (found == zoneless.end()) return;
    const Trigger& was = before.get()[found->second];
    const Trigger& is = after.get()[found->second];
    const std::string& zone = row.definition.zone;
    const bool follows =
        zone != move.to && (zone == move.from || (move.is_inferred && is_load(row.details->change.who)));
    if (!follows && was == is) return;
    // The file's text is the same, so the next load must not take it for changed.
    if (row.details->fingerprint == fingerprint(was)) row.details->fingerprint = fingerprint(is);
    if (follows) {
      move_timer(transaction, row, was, is, move.to);
      ++moved;
    }
    transaction.triggers().save(row);
  });
  return moved;
}

bool zones_agree(const std::string& one, const std::string& other, Instant now) {
  if (one == other) return true;
  try {
    const Zone first = Zone::named(one), second = Zone::named(other);
    for (Instant time = now; time < now + 366 * 24h; time += 12h) {
      if (first.offset_at(time) != second.offset_at(time)) return false;
    }
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace detent::store
