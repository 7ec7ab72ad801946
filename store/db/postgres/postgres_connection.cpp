#include "postgres_connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

namespace detent::store::postgres {
namespace {

using namespace std::chrono_literals;

constexpr int lock_class = 0x44544e54;  // "DTNT"
constexpr std::string_view lock_object = "quote_ident(current_schema())::regnamespace::oid";

/// From this many rows on, COPY is quicker than arrays by more than its two round trips.
constexpr std::size_t rows_worth_a_copy = 512;
constexpr std::size_t passing_rows_per_vacuum = 50'000;

/// How long the server may be silent: longer than it lets a statement run, or one alone wait for a lock.
constexpr Duration transaction_patience = 35s;
constexpr Duration statement_patience = 8s;
constexpr Duration maintenance_patience = 24h;

// The tables swing between empty and huge faster than their statistics follow, so the planner is held to
// indexes, and plans each statement for the sizes of the moment.
constexpr std::string_view settings = R"(
SELECT set_config('default_transaction_isolation', 'read committed', {0}),
  CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', {0}) END,
  set_config('standard_conforming_strings', 'on', {0}),
  set_config('lock_timeout', '6s', {0}), set_config('statement_timeout', '30s', {0}),
  set_config('idle_in_transaction_session_timeout', '1min', {0}),
  set_config('tcp_keepalives_idle', '4', {0}), set_config('tcp_keepalives_interval', '2', {0}),
  set_config('tcp_keepalives_count', '3', {0}),
  set_config('plan_cache_mode', 'force_custom_plan', {0}), set_config('random_page_cost', '1.1', {0}),
  set_config('enable_seqscan', 'off', {0}), set_config('enable_bitmapscan', 'off', {0}),
  set_config('jit', 'off', {0}), set_config('max_parallel_workers_per_gather', '0', {0}))";
constexpr std::string_view search_path =
    "SELECT set_config('search_path', quote_ident(?1) || ', pg_temp', {})";

constexpr std::string_view mark = "/* detent */ ";

// The server ends a writer that stalls between two round trips. One that stalls in the middle of one is
// ended by this, which knows Detent's sessions from an operator's by the mark on their statements.
constexpr std::string_view end_stalled_holder = R"(
SELECT pid, usename, application_name, CASE WHEN usename = session_user AND starts_with(query, $1)
  AND wait_event_type = 'Client' AND state_change < now() - interval '5s' THEN pg_terminate_backend(pid) END
FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND datname = current_database() AND classid = {} AND objid = {})";

std::string marked(std::string_view sql) { return std::string(mark).append(sql); }

/// Turns `?1` into `$1`. A NULL is written out, since it has no type to be sent as.
void queue(Wire& wire, std::string_view sql, const Parameters& parameters, const RowHandler& handler = {}) {
  std::string text(mark);
  for (auto at = sql.find('?'); at != std::string_view::npos; at = sql.find('?')) {
    std::size_t number = 0;
    const char* end = std::from_chars(sql.data() + at + 1, sql.data() + sql.size(), number).ptr;
    text.append(sql.substr(0, at))
        .append(parameters.at(number - 1).bytes ? fmt::format("${}", number) : "NULL");
    sql.remove_prefix(static_cast<std::size_t>(end - sql.data()));
  }
  wire.queue(text.append(sql), parameters, handler ? &handler : nullptr);
}

std::string quoted(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

Parameters parameters_of(Values values) {
  return {std::from_range, values | std::views::transform(Parameter::of)};
}

void queue_for_range(Wire& wire, const KeyedSql& sql, Parameters parameters, Values keys,
                     const RowHandler& handler) {
  // Rows are read in pieces, so that one is taken in while the server finds the next.
  constexpr std::size_t rows_in_a_piece = 1024;
  const std::size_t count = parameters.size();
  const std::string range = fmt::format("BETWEEN ?{} AND ?{}", count + 1, count + 2);
  // Merging the two ranges takes a third of the time of looking each row up, but the planner carries no range
  // across a join, and without statistics it does not know how long one is.
  const bool is_join = !sql.joined_key.empty();
  const std::string text = is_join ? fmt::format("{0} {1} AND {2} {1}", sql.text, range, sql.joined_key)
                                   : fmt::format("{} {}", sql.text, range);
  if (is_join) queue(wire, "SET LOCAL enable_nestloop = off", {});
  for (const auto piece : keys | std::views::chunk(is_join ? rows_in_a_piece : keys.size())) {
    parameters.resize(count);
    parameters.insert(parameters.end(), {Parameter::of(piece.front()), Parameter::of(piece.back())});
    queue(wire, text, parameters, handler);
  }
  if (is_join) queue(wire, "SET LOCAL enable_nestloop = on", {});
}

void queue_insert(Wire& wire, const Table& table, const Batch& batch, std::string_view on_conflict) {
  Parameters arrays;
  std::vector<std::string> values;
  for (std::size_t column = 0; column < batch.width; ++column) {
    arrays.push_back(batch.size() == 1 ? Parameter::of(batch.at(0, column)) : batch.column(column));
    const bool is_array = batch.size() > 1 && arrays.back().bytes;
    values.push_back(is_array ? fmt::format("unnest(?{})", column + 1) : fmt::format("?{}", column + 1));
  }
  queue(wire,
        fmt::format("INSERT INTO {} ({}) SELECT {} {}", table.name, fmt::join(table.columns, ", "),
                    fmt::join(values, ", "), on_conflict),
        arrays);
}

void copy_in(Wire& wire, const Table& table, const Batch& batch) {
  const std::vector<std::size_t> filled = batch.filled_columns();
  const auto names =
      filled | std::views::transform([&](std::size_t column) { return table.columns[column]; });
  wire.copy(
      marked(fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", table.name, fmt::join(names, ", "))),
      batch.copy_data(filled));
}

/// Each row finds the integers that vary in arrays, by its place in the range.
void queue_range_update(Wire& wire, const Table& table, const Batch& range) {
  const auto& columns = table.columns;
  Parameters parameters{Parameter::of(range.at(0, 0).integer() - 1)};
  std::vector<std::string> assignments;
  const std::vector<bool> varies = varying_columns(range.cells, range.width);
  for (std::size_t column = 1; column < range.width; ++column) {
    parameters.push_back(varies[column] ? range.column(column) : Parameter::of(range.at(0, column)));
    assignments.push_back(fmt::format("{} = ?{}{}", columns[column], column + 1,
                                      varies[column] ? fmt::format("[{} - ?1]", columns[0]) : ""));
  }
  parameters.push_back(Parameter::of(range.at(range.size() - 1, 0)));
  queue(wire,
        fmt::format("UPDATE {0} SET {1} WHERE {2} > ?1 AND {2} <= ?{3}", table.name,
                    fmt::join(assignments, ", "), columns[0], parameters.size()),
        parameters);
  wire.flush();
}

}  // namespace

std::string take_write_lock() {
  return fmt::format("pg_advisory_xact_lock({}, {}::int)", lock_class, lock_object);
}

void PostgresConnection::confine_to(const std::string& schema) {
  schema_ = schema;
  use([&](Wire& wire) {
    queue_settings(wire);
    wire.finish();
  });
}

bool PostgresConnection::asks_for_search_path() {
  bool asks = false;
  use([&](Wire& wire) {
    asks = wire.options().contains("search_path");
    wire.finish();
  });
  return asks;
}

void PostgresConnection::queue_settings(Wire& wire) const {
  queue(wire, fmt::format(settings, wire.is_pooled()), {});
  if (!schema_.empty()) queue(wire, fmt::format(search_path, wire.is_pooled()), {Parameter::of(schema_)});
}

void PostgresConnection::script(const std::string& sql) {
  use([&](Wire& wire) { wire.script(marked(sql)); });
}

void PostgresConnection::begin(Access access) {
  static const std::string lock =
      "SELECT set_config('idle_in_transaction_session_timeout', '5s', true), " + take_write_lock();
  const auto take_lock = [&](Wire& wire) {
    if (access == Access::read) return;
    queue(wire, lock, {});
    if (access != Access::maintenance) return;
    queue(wire, "SET LOCAL idle_in_transaction_session_timeout = '1h'", {});
    queue(wire, "SET LOCAL statement_timeout = 0", {});
    // While it waits for a table, every new reader of that table waits behind it.
    queue(wire, "SET LOCAL lock_timeout = '200ms'", {});
  };
  // A writer must see what was committed while it waited, so it cannot have one snapshot.
  use(take_lock, access == Access::read ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                                        : "BEGIN ISOLATION LEVEL READ COMMITTED");
  transaction_ = access;
}

void PostgresConnection::commit() {
  use([](Wire& wire) {
    queue(wire, "COMMIT", {});
    wire.finish();
  });
  transaction_.reset();
  if (passing_rows_ >= passing_rows_per_vacuum) vacuum();
}

void PostgresConnection::rollback() noexcept {
  try {
    if (wire_ && transaction_) {
      queue(*wire_, "ROLLBACK", {});
      wire_->finish();
    }
  } catch (const std::exception&) {
    wire_.reset();
  }
  transaction_.reset();
}

void PostgresConnection::run(std::string_view sql, Values params, const RowHandler& handler) {
  use([&](Wire& wire) {
    queue(wire, sql, parameters_of(params), handler);
    if (handler || !transaction_) wire.finish();
  });
}

void PostgresConnection::run_for_keys(const KeyedSql& sql, Values params, Values keys,
                                      const RowHandler& handler) {
  use([&](Wire& wire) {
    Parameters all = parameters_of(params);
    const std::size_t count = all.size();
    const std::vector<Value> scattered = Batch{keys}.take_ranges([&](const Batch& range) {
      queue_for_range(wire, sql, all, range.cells, handler);
      wire.flush();
    });
    if (!scattered.empty()) {
      all.push_back(Batch{scattered}.column(0));
      queue(wire, fmt::format("{} = ANY (?{})", sql.text, count + 1), all, handler);
    }
    if (handler || !transaction_) wire.finish();
  });
}

void PostgresConnection::insert(const Table& table, Values cells) {
  const Batch batch{cells, table.columns.size()};
  if (table.rows == Table::Rows::passing) {
    tables_to_vacuum_.insert(quoted(schema_) + "." + table.name);
    passing_rows_ += batch.size();
  }
  use([&](Wire& wire) {
    if (batch.size() >= rows_worth_a_copy) {
      copy_in(wire, table, batch);
    } else if (batch.size() > 0) {
      queue_insert(wire, table, batch, "");
    }
  });
}

// Neither way is a join, which a planner that takes the table for empty would make quadratic.
void PostgresConnection::overwrite(const Table& table, Values cells) {
  const auto& columns = table.columns;
  use([&](Wire& wire) {
    const std::vector<Value> scattered = Batch{cells, columns.size()}.take_ranges(
        [&](const Batch& range) { queue_range_update(wire, table, range); });
    if (scattered.empty()) return;
    const auto others = std::span(columns).subspan(1);
    queue_insert(wire, table, {scattered, columns.size()},
                 fmt::format("ON CONFLICT ({}) DO UPDATE SET ({}) = ROW (excluded.{})", columns[0],
                             fmt::join(others, ","), fmt::join(others, ", excluded.")));
  });
}

std::unique_ptr<Wire> PostgresConnection::open() const {
  auto wire = std::make_unique<Wire>(address_);
  queue_settings(*wire);
  wire->finish();
  return wire;
}

void PostgresConnection::use(const std::function<void(Wire&)>& action, std::string_view opening) {
  if (!transaction_ && (!wire_ || !wire_->is_fit())) wire_ = open();
  if (!wire_) throw StoreError(address_.shown + ": the transaction was lost with its connection");
  try {
    wire_->set_patience(!transaction_                         ? statement_patience
                        : transaction_ == Access::maintenance ? maintenance_patience
                                                              : transaction_patience);
    if (!opening.empty()) queue(*wire_, opening, {});
    if (!transaction_ && wire_->is_pooled()) queue_settings(*wire_);
    action(*wire_);
  } catch (const Locked& error) {
    wire_.reset();
    throw Locked(error.what() + find_lock_holder());
  } catch (...) {
    wire_.reset();
    throw;
  }
}

/// Returns the end of a message that says who it is. A node that has stalled with the lock is cut off.
std::string PostgresConnection::find_lock_holder() const {
  std::string holder;
  const RowHandler describe = [&](Values row) {
    holder =
        fmt::format(" by server process {} (user {}, application '{}'){}", row[0].integer(), row[1].text(),
                    row[2].text(), row[3].integer() != 0 ? ", which had stalled and is now ended" : "");
  };
  const auto wire = std::make_unique<Wire>(address_);
  queue_settings(*wire);
  wire->queue(fmt::format(end_stalled_holder, lock_class, lock_object), {Parameter::of(mark)}, &describe);
  wire->finish();
  return holder;
}

// Each passing row leaves a dead one that every scan of its table must step over, and autovacuum comes only
// once a minute. This runs beside the work, on a connection of its own.
void PostgresConnection::vacuum() noexcept {
  passing_rows_ = 0;
  try {
    if (!vacuum_wire_) vacuum_wire_ = open();
    vacuum_wire_->start_script(
        fmt::format("VACUUM (SKIP_LOCKED, TRUNCATE false) {}", fmt::join(tables_to_vacuum_, ", ")));
  } catch (const std::exception&) {
    vacuum_wire_.reset();
  }
}

}  // namespace detent::store::postgres
