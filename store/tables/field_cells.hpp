#pragma once

#include <detent/fields.hpp>

#include "store/db/cells.hpp"

// The fields of a task or a trigger as SQL values. NULL is a field's default.

namespace detent::store {

/// A Value that owns its text.
class Cell {
 public:
  Cell() = default;
  explicit Cell(const Value& value) : text_(value.text()), other_(value.is_text() ? Value() : value) {}
  Cell(FieldType type, const FieldValue& value);

  Value value() const { return text_.empty() ? other_ : Value(text_); }

 private:
  std::string text_;
  Value other_;
};

/// The names of the columns, separated by commas.
template <class Definition>
std::string field_column_list() {
  std::string list;
  for (const Field<Definition>& field : fields<Definition>())
    list.append(list.empty() ? "" : ", ").append(field.column);
  return list;
}

/// Sets the field, unless the value is NULL. An operator's text may not parse: `flaw` then gets the cause, if
/// it has none yet.
void read_field(const Field<Task>& field, const Value& value, Task& task, std::string& flaw);
void read_field(const Field<Trigger>& field, const Value& value, Trigger& trigger, std::string& flaw);

/// A cell for each field. A task's defaults are written out for its view, and a trigger's are left to its
/// view to fill in, since every fire reads them.
std::vector<Cell> cells_of(const Task& task);
std::vector<Cell> cells_of(const Trigger& trigger);

}  // namespace detent::store
