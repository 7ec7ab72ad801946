#include "layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace detent::store {

std::map<std::string, Columns> read_layout(Connection& connection, const Dialect& dialect,
                                           std::span<const std::string> tables) {
  std::map<std::string, Columns> layout;
  connection.query(dialect.list_columns(), {}, [&](Values row) {
    if (!std::ranges::contains(tables, row[0].text())) return;
    layout[std::string(row[0].text())].push_back(
        {std::string(row[1].text()), row[2].integer() != 0, row[3].integer() != 0});
  });
  return layout;
}

void copy_rows(Connection& from, Connection& to, const std::string& table, const Columns& columns) {
  std::vector<std::string_view> names;
  for (const Column& column : columns) names.emplace_back(column.name);
  const Table whole(table, fmt::to_string(fmt::join(names, ", ")));
  const auto copy = [&](const std::string& which, std::initializer_list<Value> params) {
    std::deque<std::string> texts;
    std::vector<Value> cells;
    from.query(whole.select(which), params, [&](Values row) {
      for (const Value& cell : row) cells.push_back(cell.is_text() ? texts.emplace_back(cell.text()) : cell);
    });
    to.insert(whole, cells);
  };
  const Column& key = columns.front();
  if (!key.is_key || !key.is_integer) return copy("", {});

  // A page at a time, and a short one, since a row of history may hold much output.
  const std::string page_end =
      fmt::format("SELECT {1} FROM {0} WHERE {1} > ?1 ORDER BY {1} LIMIT 1 OFFSET 999", table, key.name);
  for (std::int64_t after = INT64_MIN; after != INT64_MAX;) {
    const std::int64_t last = from.integer(page_end, {after}).value_or(INT64_MAX);
    copy(fmt::format("WHERE {0} > ?1 AND {0} <= ?2 ORDER BY {0}", key.name), {after, last});
    after = last;
  }
}

}  // namespace detent::store
