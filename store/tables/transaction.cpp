#include "transaction.hpp"

#include <fmt/format.h>

#include <random>

namespace detent::store {

Session::Session(Database& database)
    : database(database),
      connection(database.connect()),
      select_counters(fmt::format("SELECT {}, (SELECT max(id) FROM detent_edits), {}, {} FROM detent_store",
                                  Counters::columns, database.dialect().format(),
                                  database.dialect().server_start())) {}

Transaction::Transaction(Session& session, OpenTransaction open, const std::function<Instant()>& clock,
                         std::string_view actor, Effects& effects)
    : session_(session),
      open_(std::move(open)),
      actor_(actor),
      effects_(effects),
      feed_(*session.connection, counters_),
      tasks_(*session.connection, counters_, feed_, session.tasks),
      calendars_(*session.connection, session.calendars),
      triggers_(*session.connection, counters_, feed_, tasks_, now_),
      runs_(*session.connection, counters_, feed_, tasks_, triggers_, effects.ended, now_) {
  std::int64_t format = 0;
  session.connection->query(session.select_counters, {}, [&](Values row) {
    const Values rest = read_cells(row, counters_.cells());
    has_sql_edits_ = !rest[0].is_null();
    format = rest[1].integer();
    server_start_ = rest[2].integer();
  });
  // A later release may have migrated the store since it was opened.
  check_format(session.database.location(), format);
  effects.time = now_ = clock();
  stored_counters_ = counters_;
  if (session.definitions_version != counters_.definitions_version || has_sql_edits_) {
    session.tasks.clear();
    session.calendars.clear();
    session.zones = {};
  }
  session.definitions_version = counters_.definitions_version;
}

Transaction::~Transaction() {
  if (!is_committed_ && has_changed_definitions()) session_.definitions_version.reset();
}

void Transaction::commit() {
  // Random, because a count would be used again after a restore, and match what was cached before it.
  if (has_changed_definitions()) {
    std::random_device random;
    counters_.definitions_version = std::uniform_int_distribution<std::int64_t>()(random);
  }
  effects_.matters_from = feed_.matters_from();
  effects_.revocations.last_record = counters_.record;
  Connection& connection = db();
  feed_.write();
  if (counters_ != stored_counters_) {
    static const std::string update = fmt::format(
        "UPDATE detent_store SET ({}) = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)", Counters::columns);
    std::vector<Value> values;
    append_cells(values, counters_.cells());
    connection.run(update, values, {});
  }
  open_.commit();
  is_committed_ = true;
  session_.definitions_version = counters_.definitions_version;
}

void Transaction::as_of(Instant time, const std::function<void()>& action, std::string_view actor) {
  const std::string_view own_actor = std::exchange(actor_, actor);
  const Instant present = std::exchange(now_, time);
  action();
  now_ = present;
  actor_ = own_actor;
}

// SQL edits count, since even a trigger's can write to detent_tasks.
bool Transaction::has_changed_definitions() const {
  return tasks_.has_changed() || calendars_.has_changed() || has_changed_zones_ || has_sql_edits_;
}

Connection& Transaction::db() {
  triggers_.write();
  runs_.write();
  return *session_.connection;
}

}  // namespace detent::store
