#pragma once

#include <detent/records.hpp>

#include <tuple>
#include <utility>

#include "connection.hpp"

// Moving values between a row's members and SQL. A row's `cells()` ties its members in the order of its
// table's columns.

namespace detent::store {

/// Of a task, a trigger, a record or a node. Zero is none.
using Id = std::int64_t;

/// Sorted, with no repeats.
std::vector<Id> distinct(std::vector<Id> ids);

/// How many rows an operation on many of them holds at once.
inline constexpr std::size_t chunk_rows = 512;

/// Whether a definition is still there. A `deleted` one is also gone from the views, as someone who wrote
/// DELETE expects. Both it and a `removed` one keep their history.
enum class Presence { present, removed, deleted };

/// Who owns a definition. A service's declaration owns all but the `added`.
enum class Origin {
  added,
  declared,
  unnamed,  ///< Declared without a name.
  dropped,  ///< Declared once, and no longer.
};

std::string_view to_string(Presence presence);
std::string_view to_string(Origin origin);

void read_cell(const Value& value, std::integral auto& number) {
  number = static_cast<std::remove_reference_t<decltype(number)>>(value.integer());
}
inline void read_cell(const Value& value, std::string& text) {
  if (!value.is_null() || !text.empty()) text = value.text();
}
inline void read_cell(const Value& value, Instant& instant) { instant = Instant(Duration(value.integer())); }
inline void read_cell(const Value& value, TriggerState& state) { state = parse_trigger_state(value.text()); }
inline void read_cell(const Value& value, RunStatus& status) { status = parse_run_status(value.text()); }
inline void read_cell(const Value& value, NodeInfo::State& state) { state = parse_node_state(value.text()); }
void read_cell(const Value& value, Presence& presence);
void read_cell(const Value& value, Origin& origin);
inline void read_cell(const Value& value, Duration& duration) { duration = Duration(value.integer()); }

/// An instant that is stored as its distance from an earlier cell's, which is mostly zero and so takes no
/// room.
struct Since {
  Instant& instant;
  const Instant& base;

  operator Value() const { return instant == base ? Value() : instant - base; }
};
inline void read_cell(const Value& value, Since since) {
  since.instant = since.base + Duration(value.integer());
}

template <class T>
void read_cell(const Value& value, std::optional<T>& optional) {
  optional.reset();
  if (!value.is_null()) read_cell(value, optional.emplace());
}

/// Reads the start of `row` into a tuple of references, and returns the rest.
template <class... Cells>
Values read_cells(Values row, const std::tuple<Cells...>& cells) {
  const Value* value = row.data();
  std::apply([&](auto&... cell) { (read_cell(*value++, cell), ...); }, cells);
  return row.subspan(sizeof...(Cells));
}

template <class... Cells>
void append_cells(std::vector<Value>& values, const std::tuple<Cells...>& cells) {
  std::apply([&](const auto&... cell) { values.insert(values.end(), {Value(cell)...}); }, cells);
}

}  // namespace detent::store
