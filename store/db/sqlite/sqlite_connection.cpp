#include "sqlite_connection.hpp"

#include <fmt/format.h>
#include <sqlite3.h>
#include <detent/error.hpp>

#include <algorithm>
#include <ranges>
#include <thread>

namespace detent::store {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t rows_worth_a_statement = 512;

/// A busy scheduler frees the write lock only for moments, so try often rather than back off.
int wait_for_lock(void* /*unused*/, int tries) {
  constexpr auto patience = 10s;
  thread_local std::chrono::steady_clock::time_point since;
  const auto now = std::chrono::steady_clock::now();
  if (tries == 0) since = now;
  if (now - since > patience) return 0;
  std::this_thread::sleep_for(now - since < 1s ? 100us : 1ms);
  return 1;
}

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, index);
  if (!value.is_text()) return sqlite3_bind_int64(statement, index, value.integer());
  return sqlite3_bind_text(statement, index, value.text().data(), static_cast<int>(value.text().size()),
                           SQLITE_STATIC);
}

}  // namespace

void SqliteConnection::Close::operator()(sqlite3* db) const { sqlite3_close(db); }
void SqliteConnection::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

SqliteConnection::SqliteConnection(StoreFile file) : path_(file.path), file_(std::move(file)) {
  require_in_place();
  sqlite3* db = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  db_.reset(db);
  if (path_.empty()) path_ = "the temporary copy in $TMPDIR or /var/tmp";
  check(code);
  sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_handler(db, wait_for_lock, nullptr);
  check(rows_.show_to(db));
  check(sink_.show_to(db));
}

void SqliteConnection::adopt() {
  sqlite3_db_config(db_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  // Two connections that switch a new file to WAL together do not get the busy handler.
  int code = SQLITE_OK;
  for (int tries = 0; tries <= 1000; ++tries) {
    code = sqlite3_exec(db_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (code != SQLITE_BUSY || wait_for_lock(nullptr, tries) == 0) break;
  }
  check(code);
  script(R"(
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = OFF;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -32768;
    PRAGMA wal_autocheckpoint = 2000;
    PRAGMA journal_size_limit = 33554432;
    PRAGMA schema_version;)");
  // That read has opened the WAL, which now lasts as long as this connection.
  if (file_.id) wal_ = file_at(path_ + "-wal");
}

void SqliteConnection::script(const std::string& sql) {
  statements_.clear();  // It may change a table's columns.
  check(sqlite3_exec(db_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void SqliteConnection::require_in_place() {
  if (!file_.id) return;
  const auto now = std::chrono::steady_clock::now();
  if (file_at(path_) == file_.id && (!wal_ || file_at(path_ + "-wal") == wal_)) {
    if (wal_) *file_.last_in_place = now;
    return;
  }
  // A file that was moved needs the commits in the WAL, and one that has taken its place must not get them.
  // Only once and at once, since the WAL may soon be that other file's.
  if (wal_ && now - file_.last_in_place->exchange({}) < 5s)
    sqlite3_wal_checkpoint_v2(db_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  throw StoreError(
      path_ + ": the database has been deleted, moved or replaced while in use; put it back, or restart");
}

void SqliteConnection::begin(Access access) {
  require_in_place();
  query(access == Access::read ? "BEGIN" : "BEGIN IMMEDIATE");
}

void SqliteConnection::commit() {
  query("COMMIT");
  require_in_place();
}

void SqliteConnection::rollback() noexcept {
  if (sqlite3_get_autocommit(db_.get()) == 0) sqlite3_exec(db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

SqliteConnection::Statement SqliteConnection::prepare(std::string_view sql) {
  sqlite3_stmt* made = nullptr;
  check(sqlite3_prepare_v3(db_.get(), sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                           &made, nullptr));
  return Statement(made);
}

sqlite3_stmt* SqliteConnection::prepared(Form form, std::string_view key, const auto& whole_sql) {
  auto found = statements_.find(key);
  if (found == statements_.end()) found = statements_.try_emplace(std::string(key)).first;
  Statement& statement = found->second.at(static_cast<std::size_t>(form));
  if (!statement) statement = prepare(whole_sql());
  return statement.get();
}

void SqliteConnection::run(std::string_view sql, Values params, const RowHandler& handler) {
  execute(prepared(Form::plain, sql, [&] { return sql; }), params, handler);
}

void SqliteConnection::run_for_keys(const KeyedSql& keyed, Values params, Values keys,
                                    const RowHandler& handler) {
  const std::string_view sql = keyed.text;
  const std::size_t count = params.size();
  sqlite3_stmt* one = prepared(Form::for_key, sql, [&] { return fmt::format("{} = ?{}", sql, count + 1); });
  std::vector<Value> all(std::from_range, params);
  all.resize(count + 2);
  for (std::size_t first = 0, last = 0; first < keys.size(); first = ++last) {
    while (!keys[last].is_text() && last + 1 < keys.size() &&
           keys[last + 1].integer() == keys[last].integer() + 1) {
      ++last;
    }
    all[count] = keys[first];
    all[count + 1] = keys[last];
    first == last ? execute(one, all, handler) : run_for_range(sql, one, all, handler);
  }
}

void SqliteConnection::run_for_range(std::string_view sql, sqlite3_stmt* for_key, Values params,
                                     const RowHandler& handler) {
  const bool is_query = sqlite3_stmt_readonly(for_key) != 0;
  sqlite3_stmt* statement = prepared(Form::for_range, sql, [&] {
    const std::string ranged = fmt::format("{} BETWEEN ?{} AND ?{}", sql, params.size() - 1, params.size());
    return is_query ? RowSink::fed_by(ranged, static_cast<std::size_t>(sqlite3_column_count(for_key)))
                    : ranged;
  });
  if (!is_query) return execute(statement, params, handler);
  sink_.drain(handler, [&] { execute(statement, params, {}); });
}

void SqliteConnection::write_rows(Form form, const Table& table, Values cells) {
  rows_ = {cells, table.columns.size()};
  // FAIL, unlike the default, spares SQLite a journal for the statement. An error ends the transaction
  // anyway.
  const auto sql = [&](std::string_view values) {
    return fmt::format("INSERT OR {} INTO {} ({}) SELECT {} FROM detent_rows",
                       form == Form::insert ? "FAIL" : "REPLACE", table.name, fmt::join(table.columns, ", "),
                       values);
  };
  if (cells.size() < rows_worth_a_statement * rows_.width)
    return execute(prepared(form, table.name, [&] { return sql(RowsInMemory::columns(rows_.width)); }), {},
                   {});

  // Most columns of a large batch have one value throughout, which is cheaper to bind than to fetch.
  const std::vector<bool> varies = varying_columns(cells, rows_.width);
  std::vector<std::string> values(rows_.width);
  for (auto [column, value] : std::views::enumerate(values))
    value = varies[column] ? fmt::format("c{}", column) : fmt::format("?{}", column + 1);
  execute(prepare(sql(fmt::to_string(fmt::join(values, ", ")))).get(), cells.first(rows_.width), {});
}

void SqliteConnection::execute(sqlite3_stmt* statement, Values params, const RowHandler& handler) {
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
  const int count = std::min(sqlite3_bind_parameter_count(statement), static_cast<int>(params.size()));
  for (int index = 0; index < count; ++index) {
    check(bind(statement, index + 1, params[static_cast<std::size_t>(index)]));
  }
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (!handler) continue;
    row_.resize(static_cast<std::size_t>(sqlite3_data_count(statement)));
    for (std::size_t index = 0; index < row_.size(); ++index) {
      row_[index] = value_of(sqlite3_column_value(statement, static_cast<int>(index)));
    }
    handler(row_);
  }
  if (code != SQLITE_DONE) check(code);
}

void SqliteConnection::check(int code) const {
  if (code == SQLITE_OK) return;
  const char* cause = sqlite3_errmsg(db_.get());
  if (code == SQLITE_CORRUPT) throw StoreError(fmt::format("{}: the database is damaged ({})", path_, cause));
  if (code == SQLITE_NOTADB) throw StoreError(fmt::format("{}: not a Detent database ({})", path_, cause));
  if (code == SQLITE_BUSY) throw Locked(fmt::format("{}: {}", path_, cause));
  throw StoreError(fmt::format("{}: {}", path_, cause));
}

}  // namespace detent::store
