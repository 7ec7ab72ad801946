#include "field_elements.hpp"

#include <fmt/format.h>

#include "values.hpp"

namespace detent::xml {
namespace {

std::vector<std::string> read_items(const Node& parent, std::string_view tag) {
  std::vector<std::string> items;
  for (const Node& child : parent.children) {
    if (child.name == tag) items.emplace_back(trim(child.text));
  }
  return items;
}

template <class Definition>
void read_field(const Node& parent, const Field<Definition>& field, Definition& definition, Errors& errors) {
  const auto& member = field.member;
  read_option(parent, field.tag, errors, [&](std::string_view text) {
    switch (member.type) {
      case FieldType::schedule:
        return;
      case FieldType::pairs:
        return member.set(definition, read_named_values(parent, field.tag, errors));
      case FieldType::list:
        return member.set(definition, read_items(parent, field.tag));
      case FieldType::content:
        return member.parse(definition, one_value(*parent.find(field.tag), {"value"}, errors));
      case FieldType::zone:
        return member.parse(definition, parse_zone_name(text));
      case FieldType::names:
        return member.parse(definition, fmt::to_string(fmt::join(list_items(text), ", ")));
      default:
        return member.parse(definition, text);
    }
  });
}

template <class Definition>
void read_each_field(const Node& element, Definition& definition, Errors& errors) {
  for (const Field<Definition>& field : fields<Definition>()) {
    const std::string_view holder = holder_of(field);
    if (const Node* parent = holder.empty() ? &element : element.find(holder))
      read_field(*parent, field, definition, errors);
  }
}

}  // namespace

void read_fields(const Node& element, Task& task, Errors& errors) { read_each_field(element, task, errors); }

void read_fields(const Node& element, Trigger& trigger, Errors& errors) {
  read_each_field(element, trigger, errors);
}

}  // namespace detent::xml
