#pragma once

#include <detent/fields.hpp>
#include <detent/xml.hpp>

// Reading the tables of fields out of <task> and <timer>.

namespace detent::xml {

/// The element inside `<task>` that holds the field, or nothing if the definition's own element does.
template <class Definition>
std::string_view holder_of(const Field<Definition>& field) {
  if (field.group == FieldGroup::http) return "http";
  // <command> holds text, so it has no room for other elements.
  const bool is_in_command =
      field.group == FieldGroup::command && field.tag != "command" && field.member.type != FieldType::pairs;
  return is_in_command ? "command" : "";
}

/// Sets the fields that `element` gives, but for a schedule, which has many forms.
void read_fields(const Node& element, Task& task, Errors& errors);
void read_fields(const Node& element, Trigger& trigger, Errors& errors);

}  // namespace detent::xml
