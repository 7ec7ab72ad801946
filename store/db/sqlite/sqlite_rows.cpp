#include "sqlite_rows.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

namespace detent::store {
namespace {

struct RowsTable : sqlite3_vtab {
  const RowsInMemory* rows;
};

struct RowsCursor : sqlite3_vtab_cursor {
  Values rest;
  std::size_t width;
};

RowsCursor& rows_cursor(sqlite3_vtab_cursor* cursor) { return *static_cast<RowsCursor*>(cursor); }

int connect_rows(sqlite3* db, void* rows, int /*count*/, const char* const* /*arguments*/,
                 sqlite3_vtab** table, char** /*error*/) {
  const std::string columns = RowsInMemory::columns(RowsInMemory::most_columns);
  const int code = sqlite3_declare_vtab(db, fmt::format("CREATE TABLE x ({})", columns).c_str());
  if (code == SQLITE_OK) *table = new RowsTable{{}, static_cast<const RowsInMemory*>(rows)};
  return code;
}

int read_column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int index) {
  const Value& value = rows_cursor(cursor).rest[static_cast<std::size_t>(index)];
  if (value.is_text()) {
    sqlite3_result_text(result, value.text().data(), static_cast<int>(value.text().size()), SQLITE_STATIC);
  } else if (!value.is_null()) {
    sqlite3_result_int64(result, value.integer());
  }
  return SQLITE_OK;
}

constexpr sqlite3_module rows_module{
    .xConnect = connect_rows,
    .xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; },
    .xDisconnect =
        [](sqlite3_vtab* table) {
          delete static_cast<RowsTable*>(table);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
          *cursor = new RowsCursor{};
          return SQLITE_OK;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete &rows_cursor(cursor);
          return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int, const char*, int, sqlite3_value**) {
          const RowsInMemory& rows = *static_cast<RowsTable*>(cursor->pVtab)->rows;
          rows_cursor(cursor).rest = rows.cells;
          rows_cursor(cursor).width = rows.width;
          return SQLITE_OK;
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          RowsCursor& it = rows_cursor(cursor);
          it.rest = it.rest.subspan(it.width);
          return SQLITE_OK;
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return rows_cursor(cursor).rest.empty() ? 1 : 0; },
    .xColumn = read_column,
    .xRowid = [](sqlite3_vtab_cursor*, sqlite3_int64*) { return SQLITE_ERROR; },
};

}  // namespace

std::string RowsInMemory::columns(std::size_t count) {
  std::string list = "c0";
  for (std::size_t index = 1; index < count; ++index) list += fmt::format(", c{}", index);
  return list;
}

int RowsInMemory::show_to(sqlite3* db) {
  return sqlite3_create_module(db, "detent_rows", &rows_module, this);
}

}  // namespace detent::store
