#include "field_columns.hpp"

namespace detent::store {
namespace {

template <class Definition>
std::vector<FieldColumn> columns_of(bool shows_defaults) {
  std::vector<FieldColumn> columns;
  for (const Field<Definition>& field : fields<Definition>()) {
    const bool is_time = field.member.type == FieldType::time;
    const bool is_integer = is_time || field.member.type == FieldType::integer;
    std::string usual = shows_defaults ? to_text(field.member.get(field.defaults())) : "";
    if (!usual.empty() && !is_integer) usual.insert(0, "'").append("'");
    columns.push_back({field.column, is_integer, is_time, usual, field.effect, field.format_1.place != 0});
  }
  return columns;
}

}  // namespace

std::span<const FieldColumn> task_columns() {
  static const auto columns = columns_of<Task>(false);
  return columns;
}

std::span<const FieldColumn> trigger_columns() {
  static const auto columns = columns_of<Trigger>(true);
  return columns;
}

}  // namespace detent::store
