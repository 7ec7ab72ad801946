#include "sqlite_sink.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <utility>

#include "sqlite_rows.hpp"

namespace detent::store {

Value value_of(sqlite3_value* value) {
  switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return sqlite3_value_int64(value);
    default:
      const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
      return std::string_view(text, static_cast<std::size_t>(sqlite3_value_bytes(value)));
  }
}

std::string RowSink::fed_by(std::string_view query, std::size_t columns) {
  return fmt::format("WITH found ({0}) AS ({1}) SELECT detent_sink({0}) FROM found",
                     RowsInMemory::columns(columns), query);
}

int RowSink::show_to(sqlite3* db) {
  return sqlite3_create_function(db, "detent_sink", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, this, nullptr, take,
                                 [](sqlite3_context*) {});
}

void RowSink::drain(const RowHandler& handler, const std::function<void()>& execute) {
  handler_ = &handler;
  try {
    execute();
  } catch (const StoreError&) {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    throw;
  }
}

void RowSink::take(sqlite3_context* context, int count, sqlite3_value** values) {
  auto& sink = *static_cast<RowSink*>(sqlite3_user_data(context));
  // An exception must not pass through SQLite.
  try {
    sink.row_.resize(static_cast<std::size_t>(count));
    for (Value& value : sink.row_) value = value_of(*values++);
    if (*sink.handler_) (*sink.handler_)(sink.row_);
  } catch (...) {
    sink.error_ = std::current_exception();
    sqlite3_result_error(context, "a row was refused", -1);
  }
}

}  // namespace detent::store
