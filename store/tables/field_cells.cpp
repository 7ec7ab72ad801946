#include "field_cells.hpp"

#include <fmt/format.h>

#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

template <class Definition>
void read_into(const Field<Definition>& field, const Value& value, Definition& definition,
               std::string& flaw) {
  if (value.is_null()) return;
  const auto& member = field.member;
  try {
    if (member.type == FieldType::pairs) {
      Params pairs;
      decode_params(field.column, value.text(), pairs);
      member.set(definition, std::move(pairs));
    } else if (value.is_text()) {
      member.parse(definition, value.text());
    } else if (member.type == FieldType::time) {
      member.set(definition, Instant(Duration(value.integer())));
    } else {
      member.set(definition, value.integer());
    }
  } catch (const InvalidInput& error) {
    const std::string_view cause = error.what();
    if (flaw.empty())
      flaw =
          cause.starts_with(field.column) ? std::string(cause) : fmt::format("{}: {}", field.column, cause);
  }
}

}  // namespace

Cell::Cell(FieldType type, const FieldValue& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value); number && type == FieldType::integer) {
    other_ = *number;
  } else if (const auto* time = std::get_if<Instant>(&value)) {
    other_ = *time;
  } else {
    text_ = to_text(value);
  }
}

void read_field(const Field<Task>& field, const Value& value, Task& task, std::string& flaw) {
  read_into(field, value, task, flaw);
}

void read_field(const Field<Trigger>& field, const Value& value, Trigger& trigger, std::string& flaw) {
  read_into(field, value, trigger, flaw);
}

std::vector<Cell> cells_of(const Task& task) {
  std::vector<Cell> cells;
  cells.reserve(fields<Task>().size());
  for (const Field<Task>& field : fields<Task>()) {
    const bool is_left_out =
        field.group == FieldGroup::http && task.http.urls.empty() && field.is_default(task);
    cells.push_back(is_left_out ? Cell() : Cell(field.member.type, field.member.get(task)));
  }
  return cells;
}

std::vector<Cell> cells_of(const Trigger& trigger) {
  std::vector<Cell> cells;
  cells.reserve(fields<Trigger>().size());
  for (const Field<Trigger>& field : fields<Trigger>()) {
    const bool is_left_out = field.member.type != FieldType::integer && field.is_default(trigger);
    cells.push_back(is_left_out ? Cell() : Cell(field.member.type, field.member.get(trigger)));
  }
  return cells;
}

}  // namespace detent::store
