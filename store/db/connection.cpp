#include "connection.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

namespace detent::store {

std::vector<bool> varying_columns(Values cells, std::size_t width) {
  std::vector<bool> varies(width);
  for (std::size_t column = 0; column < width; ++column) {
    std::size_t cell = column + width;
    while (cell < cells.size() && cells[cell] == cells[column]) cell += width;
    varies[column] = cell < cells.size();
  }
  return varies;
}

Table::Table(std::string name, std::string_view columns, Rows rows) : name(std::move(name)), rows(rows) {
  for (const std::string_view column : split(columns, ",")) this->columns.emplace_back(trim(column));
}

std::string Table::select(std::string_view rest) const {
  return fmt::format("SELECT {} FROM {} {}", fmt::join(columns, ", "), name, rest);
}

std::optional<std::int64_t> Connection::integer(std::string_view sql, std::initializer_list<Value> params) {
  std::optional<std::int64_t> result;
  query(sql, params, [&](Values row) {
    if (!row[0].is_null()) result = row[0].integer();
  });
  return result;
}

std::vector<std::int64_t> Connection::integers(std::string_view sql, Values params) {
  std::vector<std::int64_t> result;
  run(sql, params, [&](Values row) { result.push_back(row[0].integer()); });
  return result;
}

void Connection::for_ids(const KeyedSql& sql, std::span<const std::int64_t> ids, const RowHandler& handler) {
  if (!ids.empty()) run_for_keys(sql, {}, std::vector<Value>(std::from_range, ids), handler);
}

OpenTransaction::OpenTransaction(Connection& connection, Connection::Access access)
    : connection_(&connection) {
  connection.begin(access);
}

void OpenTransaction::commit() {
  connection_->commit();
  static_cast<void>(connection_.release());
}

}  // namespace detent::store
