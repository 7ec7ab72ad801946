#pragma once

#include <detent/fields.hpp>

namespace detent::store {

/// How a field is stored. Its column has the same name in the table and in the view.
struct FieldColumn {
  std::string_view name;
  bool is_integer = false;
  bool is_time = false;  ///< Stored as an integer, and shown as a time.
  /// A trigger's view shows this, as SQL, where the table has NULL. A task's shows what was written.
  std::string default_value;
  EditEffect effect = EditEffect::on_runs;
  bool is_in_format_1 = false;

  /// An integer with a default is never NULL, so that queries can sort by it.
  bool is_required() const { return is_integer && !default_value.empty(); }
};

/// In the order of the tables of fields.
std::span<const FieldColumn> task_columns();
std::span<const FieldColumn> trigger_columns();

}  // namespace detent::store
