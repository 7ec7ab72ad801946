#include "old_schedules.hpp"

#include <fmt/format.h>
#include <detent/timeline.hpp>

#include "store/db/cells.hpp"
#include "triggers/src/respelling.hpp"

namespace detent::store {
namespace {

using Respell = std::optional<std::string> (*)(std::string_view);

void respell_column(Connection& db, std::string_view table, std::string_view column, Respell respell) {
  std::vector<std::pair<std::int64_t, std::string>> respelt;
  db.query(fmt::format("SELECT id, {} FROM {}", column, table), {}, [&](Values row) {
    if (auto text = respell(row[1].text())) respelt.emplace_back(row[0].integer(), std::move(*text));
  });
  const std::string update = fmt::format("UPDATE {} SET {} = ?2 WHERE id = ?1", table, column);
  for (const auto& [id, text] : respelt) db.query(update, {id, text});
}

std::vector<std::string> texts(Connection& db, std::string_view sql) {
  std::vector<std::string> found;
  db.query(sql, {}, [&](Values row) { found.emplace_back(row[0].text()); });
  return found;
}

/// Format 1 kept no zone's rules, so its triggers are taken to have been planned under this machine's.
void record_zones(Connection& db) {
  const auto record = [&](std::string_view name) {
    const Zone zone = Zone::named(name);
    if (!zone.saved().empty()) {
      db.query("INSERT INTO detent_zones (name, version, rules) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
               {zone.name(), Zone::installed_release(), zone.saved()});
    }
    return zone;
  };
  const auto if_valid = [](const auto& read) {
    try {
      read();
    } catch (const InvalidInput&) {
      // Its zone is recorded when it is put right.
    }
  };
  for (const std::string& zone : texts(db, "SELECT DISTINCT zone FROM detent_triggers"))
    if_valid([&] { record(zone); });
  // Each calendar is read with empty bases, under a name that no base can have.
  for (const std::string& rules : texts(db, "SELECT DISTINCT rules FROM detent_calendars")) {
    if_valid([&] {
      Calendar::named(";", [&](std::string_view name) { return name == ";" ? rules : ""; }, record);
    });
  }
}

/// The schedule's own time that `planned` stood for, if a change of the zone's offset has come between them.
std::optional<Instant> displaced_from(const Timeline& timeline, Instant planned,
                                      std::optional<Instant> prev) {
  using namespace std::chrono_literals;
  const auto is_own = [&](Instant time) { return timeline.next_after(time - 1ms) == time; };
  if (is_own(planned)) return std::nullopt;
  for (const Duration shift : {60min, -60min, 30min, -30min, 120min, -120min}) {
    if (planned + shift > prev && is_own(planned + shift)) return planned + shift;
  }
  return std::nullopt;
}

}  // namespace

// Fingerprints stay as they are, since they tell whether a file has changed.
void respell_schedules(Connection& db, const Dialect& /*dialect*/) {
  respell_column(db, "detent_triggers", "schedule", triggers::respell_schedule);
  respell_column(db, "detent_edits", "was_schedule", triggers::respell_schedule);
  for (const std::string& rules : texts(db, "SELECT DISTINCT rules FROM detent_calendars")) {
    if (const auto respelt = triggers::respell_calendar(rules))
      db.query("UPDATE detent_calendars SET rules = ?2 WHERE rules = ?1", {rules, *respelt});
  }
  record_zones(db);
}

void realign_next_times(Connection& db, const Dialect& /*dialect*/) {
  using Kind = Schedule::Kind;
  std::vector<std::pair<std::int64_t, Instant>> moved;
  std::string text;
  std::optional<Schedule> schedule;
  // Only SQL can set a next time, and the next fire replaces it.
  db.query(R"(
SELECT d.id, anchor, start_time, next_at, prev_at, schedule, zone
FROM detent_triggers d JOIN detent_progress p ON p.id = d.id
WHERE next_at IS NOT NULL AND problem IS NULL AND zone <> 'UTC'
  AND NOT (changed_by LIKE 'SQL%' AND changed_at > coalesce(prev_at, 0)))",
           {}, [&](Values row) {
             std::int64_t id = 0;
             Instant anchor, next;
             std::optional<Instant> start, prev;
             const Values rest = read_cells(row, std::tie(id, anchor, start, next, prev));
             try {
               if (!schedule || rest[0].text() != text) schedule = Schedule::parse(rest[0].text());
               text = rest[0].text();
               const Kind kind = schedule->kind();
               if (kind != Kind::cron && kind != Kind::calendar_interval && kind != Kind::daily_window)
                 return;
               if (const auto time =
                       displaced_from({*schedule, Zone::named(rest[1].text()), anchor, start}, next, prev))
                 moved.emplace_back(id, *time);
             } catch (const InvalidInput&) {
               // It is planned afresh when it is put right.
             }
           });
  for (const auto& [id, time] : moved)
    db.query("UPDATE detent_progress SET next_at = ?2 WHERE id = ?1", {id, time});
}

}  // namespace detent::store
