#include "values.hpp"

#include <detent/zone.hpp>

#include <fmt/format.h>

namespace detent::xml {

std::string label(const Node& node) {
  return node.is_attribute ? "'" + node.name + "'" : "<" + node.name + ">";
}

std::string one_line(std::string_view text) {
  std::string line;
  line.reserve(text.size());
  for (const char c : trim(text)) {
    if (c != ' ' && c != '\t' && c != '\r' && c != '\n') {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

std::vector<std::string> list_items(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : split(text, ",\n")) {
    if (std::string item = one_line(piece); !item.empty()) items.push_back(std::move(item));
  }
  return items;
}

std::string parse_zone_name(std::string_view text) { return Zone::named(text).name(); }

std::string_view one_value(const Node& node, std::initializer_list<std::string_view> names, Errors& errors) {
  std::string_view value = node.text;
  for (const std::string_view name : names) {
    const Node* child = node.find(name);
    if (!child) continue;
    if (!value.empty()) {
      // The value is not quoted, since it may be a credential and the API shows this error.
      errors.add(child->line,
                 fmt::format("{} has both a value and {}; keep one", label(node), label(*child)));
    }
    value = child->text;
  }
  return value;
}

Params read_named_values(const Node& parent, std::string_view element, Errors& errors) {
  Params values;
  for (const Node& child : parent.children) {
    if (child.name != element) continue;
    const std::string_view name = child.text_of("name");
    if (name.empty()) {
      errors.add(child.line, fmt::format(R"(<{0}> needs a name: <{0} name="..." value="..."/>)", element));
    } else if (!values.emplace(name, one_value(child, {"value"}, errors)).second) {
      errors.add(child.line, fmt::format("<{}> '{}' is given twice", element, name));
    }
  }
  return values;
}

}  // namespace detent::xml
