#include "job_store.hpp"

#include <fmt/format.h>

#include "db/open.hpp"
#include "definitions/sql_edits.hpp"
#include "operations/pause.hpp"
#include "operations/remove.hpp"
#include "schema/migrations.hpp"
#include "upkeep/copy.hpp"
#include "upkeep/snapshot.hpp"

namespace detent::store {

using Access = Connection::Access;

JobStore::JobStore(const std::string& location, const Opening& opening, std::function<Instant()> now,
                   UpgradeLog log)
    : database_(open_database(location, opening)),
      now_(std::move(now)),
      log_(std::move(log)),
      writer_(*database_) {
  Connection& connection = *writer_.connection;
  auto format = database_->format(connection);
  if (!format) {
    OpenTransaction open(connection, Access::write);
    format = database_->format(connection);
    created_ = !format;
    if (created_) {
      for (const MigrationStep& step : migration_from(std::nullopt))
        step.apply(connection, database_->dialect());
    }
    open.commit();
  }
  is_older_ = format && format != current_format;
}

std::optional<Instant> JobStore::server_time() {
  const std::scoped_lock lock(writer_mutex_);
  return database_->liveness().server_time(*writer_.connection);
}

std::optional<std::int64_t> JobStore::pinned_log_bytes(std::int64_t least) {
  const std::unique_lock lock(writer_mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  return database_->pinned_log_bytes(*writer_.connection, least);
}

void JobStore::upgrade() {
  const std::scoped_lock lock(writer_mutex_);
  if (Effects effects; is_older_) write_as(Access::write, OlderNodes::wait, "", [](Transaction&) {}, effects);
}

Effects JobStore::write(std::string_view actor, const Operation& operation) {
  Effects effects;
  write(actor, operation, effects);
  return effects;
}

void JobStore::write(std::string_view actor, const Operation& operation, Effects& effects) {
  const std::scoped_lock lock(writer_mutex_);
  write_as(Access::write, OlderNodes::refuse, actor, operation, effects);
}

void JobStore::write_as(Access access, OlderNodes older_nodes, std::string_view actor,
                        const Operation& operation, Effects& effects) {
  if (!is_older_) return run(writer_, {*writer_.connection, access}, actor, operation, effects);
  Upgrade upgrade = begin_upgrade(*database_, *writer_.connection, older_nodes, log_);
  run(writer_, std::move(upgrade.open), actor, operation, effects);
  is_older_ = false;
  snapshot_.reset();
  if (upgrade.has_migrated)
    log_(fmt::format("migrated {} to format {}", database_->location(), current_format));
}

void JobStore::run(Session& session, OpenTransaction open, std::string_view actor, const Operation& operation,
                   Effects& effects) {
  Transaction transaction(session, std::move(open), now_, actor, effects);
  if (transaction.has_sql_edits()) apply_sql_edits(transaction, watched);
  if (has_ended_holds(transaction)) lift_ended_holds(transaction);
  operation(transaction);
  finish_retiring(transaction);
  transaction.commit();
}

void JobStore::read(const Operation& operation) {
  if (is_older_) {
    const std::scoped_lock lock(writer_mutex_);
    if (run_on_snapshot(operation)) return;
  }
  if (database_->has_one_connection()) return static_cast<void>(write("", operation));
  const auto give_back = [this](Session* session) {
    const std::scoped_lock lock(readers_mutex_);
    idle_readers_.emplace_back(session);
  };
  const std::unique_ptr<Session, decltype(give_back)> reader(borrow_reader().release(), give_back);
  for (const bool may_apply_edits : {true, false}) {
    {
      Effects none;
      Transaction transaction(*reader, {*reader->connection, Access::read}, now_, "", none);
      if (!may_apply_edits || !(transaction.has_sql_edits() || has_ended_holds(transaction)))
        return operation(transaction);
    }
    try {
      write("", [](Transaction&) {});
    } catch (const StoreError&) {
      // A store that cannot be written can still be read, with its edits as they stand.
    }
  }
}

bool JobStore::run_on_snapshot(const Operation& operation) {
  using std::chrono::steady_clock;
  const auto has_been_migrated = [&] {
    is_older_ = database_->format(*writer_.connection) != current_format;
    if (!is_older_) snapshot_.reset();
    return !is_older_;
  };
  if (has_been_migrated()) return false;
  if (const auto start = steady_clock::now(); !snapshot_ || start >= snapshot_->stale_at) {
    snapshot_.reset();
    try {
      snapshot_ = std::make_unique<Snapshot>(take_snapshot(*database_, *writer_.connection));
    } catch (const StoreError&) {
      if (has_been_migrated()) return false;
      throw;
    }
    // A reader that goes through many pages spends at most a tenth of its time on copies.
    snapshot_->stale_at = start + 10 * (steady_clock::now() - start);
  }
  Effects effects;
  run(snapshot_->session, {*snapshot_->session.connection, Access::write}, "", operation, effects);
  return true;
}

CopyCount JobStore::copy_to(const std::string& location) {
  CopyCount count;
  const auto copy = [&](Transaction& source) {
    require_no_nodes(source);
    JobStore target(location, {.create = true}, now_, log_);
    if (target.database_->location() == database_->location())
      throw Conflict("a store cannot be copied onto itself");
    Effects effects;
    const std::scoped_lock its_lock(target.writer_mutex_);
    target.write_as(
        Access::maintenance, OlderNodes::refuse, "",
        [&](Transaction& into) { count = copy_store(source, into); }, effects);
  };
  const std::scoped_lock lock(writer_mutex_);
  snapshot_.reset();
  if (Effects effects; !is_older_ || !run_on_snapshot(copy))
    write_as(Access::maintenance, OlderNodes::refuse, "", copy, effects);
  return count;
}

std::unique_ptr<Session> JobStore::borrow_reader() {
  {
    const std::scoped_lock lock(readers_mutex_);
    if (!idle_readers_.empty()) {
      auto reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
  }
  return std::make_unique<Session>(*database_);
}

}  // namespace detent::store
