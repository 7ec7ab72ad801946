#pragma once

#include <detent/definitions.hpp>
#include <detent/text.hpp>
#include <detent/xml.hpp>

// Reading the values that several elements share. Each `parse_` function throws InvalidInput.

namespace detent::xml {

/// As the user wrote it: `<cron>` or `'zone'`.
std::string label(const Node& node);

/// Trimmed, with each run of white space as one space.
std::string one_line(std::string_view text);

/// The items between commas and line ends, each as `one_line` gives it.
std::vector<std::string> list_items(std::string_view text);

/// The zone's name as Detent spells it.
std::string parse_zone_name(std::string_view text);

/// The one of `names` that `node` has as a child, or its own text. Giving two is an error.
std::string_view one_value(const Node& node, std::initializer_list<std::string_view> names, Errors& errors);

/// The `<ELEMENT name value>` children of `parent`.
Params read_named_values(const Node& parent, std::string_view element, Errors& errors);

/// Calls `read` with the trimmed text of the option, if `parent` has it, and reports what that refuses.
template <class Read>
void read_option(const Node& parent, std::string_view name, Errors& errors, Read&& read) {
  const Node* option = parent.find(name);
  if (!option) return;
  try {
    read(trim(option->text));
  } catch (const InvalidInput& error) {
    const std::string cause = error.what();
    errors.add(option->line, cause.starts_with(name) ? cause : option->name + ": " + cause);
  }
}

}  // namespace detent::xml
