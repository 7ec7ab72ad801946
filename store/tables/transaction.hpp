#pragma once

#include "calendar_table.hpp"
#include "effects.hpp"
#include "run_table.hpp"
#include "store/db/database.hpp"

namespace detent::store {

/// The zones that a session has looked up. See firing/zone_change.hpp.
struct ZoneCache {
  std::unordered_map<std::string, Zone> by_spelling;
  std::vector<Zone> unrecorded;  ///< Those that the store lacks.
};

/// A connection, and what it remembers from one transaction to the next.
struct Session {
  explicit Session(Database& database);

  const Database& database;
  const std::unique_ptr<Connection> connection;
  const std::string select_counters;
  std::optional<std::int64_t>
      definitions_version;  ///< `tasks`, `calendars` and `zones` hold while the store has this.
  TaskCache tasks;
  CalendarCache calendars;
  ZoneCache zones;
  std::unordered_map<std::string, Schedule> schedules;
};

/// One transaction, and the way to the tables within it. It rolls back unless it is committed.
class Transaction {
 public:
  /// Takes over `open`, which is on the session's connection. It reads `clock` once it has the write lock, so
  /// that times rise from one transaction to the next.
  Transaction(Session& session, OpenTransaction open, const std::function<Instant()>& clock,
              std::string_view actor, Effects& effects);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  void commit();

  Instant now() const { return now_; }
  /// Runs `action` with another `now`, and another actor.
  void as_of(Instant time, const std::function<void()>& action, std::string_view actor);
  /// For the row that the actor is changing.
  Change stamp(std::string what) const { return {std::move(what), std::string(actor_), now_}; }
  std::string_view actor() const { return actor_; }
  /// Whether operators' SQL edits were waiting when it began.
  bool has_sql_edits() const { return has_sql_edits_; }
  /// See `Dialect::server_start`.
  std::int64_t server_start() const { return server_start_; }

  TaskTable& tasks() { return tasks_; }
  TriggerTable& triggers() { return triggers_; }
  CalendarTable& calendars() { return calendars_; }
  RunTable& runs() { return runs_; }
  ChangeFeed& feed() { return feed_; }
  Counters& counters() { return counters_; }
  /// For any other statement. It sees all that has been saved through the tables above. Ask for it afresh
  /// each time.
  Connection& db();

  /// Has other sessions read detent_zones again.
  void note_changed_zones() { has_changed_zones_ = true; }

  Effects& effects() { return effects_; }
  Session& session() { return session_; }

 private:
  bool has_changed_definitions() const;

  Session& session_;
  OpenTransaction open_;
  std::string_view actor_;
  Effects& effects_;
  Instant now_;
  bool has_sql_edits_ = false;
  std::int64_t server_start_ = 0;
  bool has_changed_zones_ = false;
  bool is_committed_ = false;
  Counters counters_;
  Counters stored_counters_;
  ChangeFeed feed_;
  TaskTable tasks_;
  CalendarTable calendars_;
  TriggerTable triggers_;
  RunTable runs_;
};

}  // namespace detent::store
