#include "zone_change.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <algorithm>
#include <map>

#include "zone_move.hpp"

namespace detent::store {
namespace {

bool is_same(const Zone& one, const Zone& other) { return &one.rules() == &other.rules(); }

/// A row of detent_zones, beside this machine's file.
struct StoredZone {
  Zone stored;
  Zone installed;
  std::int64_t release;  ///< The latest that the store has taken rules from.
  std::string former;    ///< `HASH:RELEASE ` for each set of rules that has been replaced, with its release.

  static std::string label(const Zone& zone) { return fmt::format("{:016x}:", stable_hash(zone.saved())); }

  bool differs() const { return !is_same(stored, installed); }

  /// The later release wins. Where that does not decide, rules that have been replaced come back only with a
  /// later release than they had, so two machines never take turns.
  bool is_outdated_by(std::int64_t installed_release) const {
    if (!differs()) return installed_release > release;
    if (installed_release != 0 && installed_release < release) return false;
    const std::string wanted = label(installed);
    return std::ranges::none_of(split(former, " "), [&](std::string_view entry) {
      return entry.starts_with(wanted) && to_integer(entry.substr(wanted.size())) >= installed_release;
    });
  }
};

/// Those that this machine has a file for.
std::vector<StoredZone> read_zones(Transaction& transaction) {
  std::vector<StoredZone> zones;
  transaction.db().query("SELECT name, version, former_rules FROM detent_zones ORDER BY name", {},
                         [&](Values row) {
                           if (const auto file = Zone::installed(std::string(row[0].text())))
                             zones.push_back({*file, *file, row[1].integer(), std::string(row[2].text())});
                         });
  for (StoredZone& zone : zones) zone.stored = zone_in_force(transaction, zone.installed.name());
  return zones;
}

/// A machine with an older tzdata may lack a zone that another has recorded.
Zone named_here_or_in_store(Transaction& transaction, const std::string& name) {
  try {
    return Zone::named(name);
  } catch (const InvalidInput&) {
    std::optional<Zone> zone;
    transaction.session().connection->query(
        "SELECT name, rules FROM detent_zones WHERE lower(name) = ?1", {lower(trim(name))},
        [&](Values row) { zone = Zone::restore(std::string(row[0].text()), row[1].text()); });
    if (!zone) throw;
    return *zone;
  }
}

/// Takes triggers from the rules that have been replaced to those now in force.
class Mover {
 public:
  /// `former` is by name.
  Mover(Transaction& transaction, std::map<std::string, Zone> former)
      : transaction_(transaction), former_(std::move(former)) {}

  /// Returns how many have another next time.
  std::size_t move_all() {
    std::size_t moved = 0;
    transaction_.triggers().for_each(find_affected(), [&](TriggerRow& row) {
      const auto timing = Timing::if_valid(transaction_, row);
      if (!timing || (!row.progress.next && row.progress.state == TriggerState::uninstalled)) return;
      const Timing before = as_before(row, *timing);
      if (is_same(before.zone, timing->zone) && !calendar_has_changed(row)) return;
      const auto next = row.progress.next;
      const auto spent_until = row.spent_until;
      move_to_zone(transaction_, row, before.timeline(row), *timing);
      if (row.progress.next != next) ++moved;
      if (row.progress.next != next || row.spent_until != spent_until) transaction_.triggers().save(row);
    });
    return moved;
  }

 private:
  struct FormerCalendar {
    Calendar calendar;
    bool has_changed;
  };

  std::vector<Id> find_affected() {
    std::map<std::string, bool, std::less<>> by_spelling;
    std::vector<Id> ids;
    transaction_.db().query("SELECT id, zone, calendar FROM detent_triggers", {}, [&](Values row) {
      auto known = by_spelling.find(row[1].text());
      if (known == by_spelling.end())
        known = by_spelling.emplace(row[1].text(), has_changed(row[1].text())).first;
      if (known->second || !row[2].is_null()) ids.push_back(row[0].integer());
    });
    return distinct(std::move(ids));
  }

  bool has_changed(std::string_view zone) const {
    try {
      return former_.contains(Zone::named(zone).name());
    } catch (const InvalidInput&) {
      return false;  // Its triggers are invalid.
    }
  }

  Zone as_before(const Zone& zone) const {
    const auto found = former_.find(zone.name());
    return found == former_.end() ? zone : found->second;
  }

  Timing as_before(const TriggerRow& row, Timing timing) {
    timing.zone = as_before(timing.zone);
    if (timing.calendar) timing.calendar = former_calendar(row).calendar;
    return timing;
  }

  bool calendar_has_changed(const TriggerRow& row) {
    return !row.definition.calendar.empty() && former_calendar(row).has_changed;
  }

  const FormerCalendar& former_calendar(const TriggerRow& row) {
    const std::pair key(row.details->service, row.definition.calendar);
    if (const auto found = calendars_.find(key); found != calendars_.end()) return found->second;
    bool is_changed = false;
    Calendar calendar =
        Calendar::named(key.second, transaction_.calendars().lookup(key.first), [&](std::string_view name) {
          is_changed |= has_changed(name);
          return as_before(zone_in_force(transaction_, std::string(name)));
        });
    return calendars_.emplace(key, FormerCalendar{std::move(calendar), is_changed}).first->second;
  }

  Transaction& transaction_;
  std::map<std::string, Zone> former_;
  std::map<std::pair<std::string, std::string>, FormerCalendar> calendars_;  ///< By service and names.
};

}  // namespace

Zone zone_in_force(Transaction& transaction, const std::string& name) {
  ZoneCache& cache = transaction.session().zones;
  if (const auto found = cache.by_spelling.find(name); found != cache.by_spelling.end()) return found->second;
  Zone zone = named_here_or_in_store(transaction, name);
  if (!zone.saved().empty()) {
    std::string saved;
    // Not through `db`, which would write a trigger that its caller is still filling in.
    transaction.session().connection->query("SELECT rules FROM detent_zones WHERE name = ?1", {zone.name()},
                                            [&](Values row) { saved = row[0].text(); });
    zone = saved.empty() ? cache.unrecorded.emplace_back(Zone::installed(zone.name()).value_or(zone))
                         : Zone::restore(zone.name(), saved);
  }
  return cache.by_spelling.emplace(name, zone).first->second;
}

void record_zones(Transaction& transaction) {
  for (const Zone& zone : std::exchange(transaction.session().zones.unrecorded, {})) {
    transaction.note_changed_zones();
    transaction.session().connection->query(
        "INSERT INTO detent_zones (name, version, rules) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
        {zone.name(), Zone::installed_release(), zone.saved()});
  }
}

ZoneComparison compare_zones(Transaction& transaction) {
  ZoneComparison comparison;
  const std::vector<StoredZone> zones = read_zones(transaction);
  const std::int64_t release = zones.empty() ? 0 : Zone::installed_release();
  for (const StoredZone& zone : zones) {
    if (zone.is_outdated_by(release)) {
      comparison.has_news = true;
    } else if (zone.differs()) {
      comparison.behind.push_back(zone.stored.name());
    }
  }
  transaction.db().query("SELECT DISTINCT zone FROM detent_triggers WHERE problem IS NOT NULL", {},
                         [&](Values row) {
                           try {
                             Zone::named(row[0].text());
                             comparison.of_invalid_triggers.emplace(row[0].text());
                           } catch (const InvalidInput&) {
                             // This machine does not know it either.
                           }
                         });
  return comparison;
}

ZoneChange adopt_zones(Transaction& transaction) {
  ZoneChange change;
  std::map<std::string, Zone> former;
  const std::int64_t release = Zone::installed_release();
  for (StoredZone& zone : read_zones(transaction)) {
    if (!zone.is_outdated_by(release)) continue;
    const std::string& name = zone.stored.name();
    if (zone.differs()) {
      zone.former += fmt::format("{}{} ", StoredZone::label(zone.stored), zone.release);
      former.emplace(change.zones.emplace_back(name), zone.stored);
    }
    transaction.db().query(
        "UPDATE detent_zones SET version = ?2, rules = ?3, former_rules = ?4 WHERE name = ?1",
        {name, std::max(release, zone.release), zone.installed.saved(), zone.former});
  }
  if (former.empty()) return change;
  transaction.note_changed_zones();
  transaction.session().zones = {};
  transaction.session().calendars.clear();
  change.moved = Mover(transaction, std::move(former)).move_all();
  return change;
}

}  // namespace detent::store
