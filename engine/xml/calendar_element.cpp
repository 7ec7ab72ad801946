#include <fmt/format.h>

#include "elements.hpp"
#include "grammar.hpp"
#include "values.hpp"

namespace detent::xml {
namespace {

/// The rules are stored on one line, where a comment would hide all that follows it.
std::string without_comments(std::string_view text) {
  std::string kept;
  for (const std::string_view written : split(text, "\n")) {
    const std::string line = " " + one_line(written);
    kept += line.substr(0, line.find(" #")) + '\n';
  }
  return kept;
}

/// Each child of `<calendar>` but its name is the rule of the same name.
std::string rule_text(const Node& rule) {
  const std::string text = without_comments(rule.text);
  if (trim(text).empty()) throw InvalidInput(label(rule) + " is empty");
  if (text.contains(';')) {
    throw InvalidInput(label(rule) + " holds a ';'; separate its items with commas");
  }
  if (rule.name == "zone") return "zone " + parse_zone_name(trim(text));
  if (rule.name == "cron") return "cron " + one_line(text);
  const std::vector<std::string> items = list_items(text);
  if (rule.name == "base" && items != list_items(rule.text)) {
    throw InvalidInput("a '#' starts a comment, so it cannot start a word in the name of a base");
  }
  return fmt::format("{} {}", rule.name, fmt::join(items, ", "));
}

}  // namespace

NamedCalendar read_calendar(const Node& element, const FileDefaults& defaults, Errors& errors) {
  const std::size_t earlier_errors = errors.count();
  check_definition(element, errors);
  NamedCalendar calendar{.service = defaults.service, .name = std::string(element.text_of("name"))};
  if (errors.count() > earlier_errors) return calendar;
  errors.check(element.line, [&] { validate_name("calendar", calendar.name); });

  std::vector<std::string> rules;
  for (const Node& child : element.children) {
    if (child.name == "name" || child.name == "base" || child.name == "zone") continue;
    errors.check(child.line, [&] { Calendar::parse(rules.emplace_back(rule_text(child))); });
  }
  // These come last so that the order of attributes is no change. Bases are checked at the end of the file.
  for (const char* option : {"base", "zone"}) {
    if (const Node* child = element.find(option)) {
      errors.check(child->line, [&] { rules.push_back(rule_text(*child)); });
    }
  }
  calendar.rules = fmt::to_string(fmt::join(rules, "; "));
  if (calendar.rules.size() > limits::text_bytes) {
    errors.add(element.line, fmt::format("over the limit of {} bytes in one calendar", limits::text_bytes));
  }
  return calendar;
}

}  // namespace detent::xml
