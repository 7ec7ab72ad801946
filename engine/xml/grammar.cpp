#include "grammar.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "field_elements.hpp"
#include "values.hpp"

namespace detent::xml {
namespace {

/// A name, which may be written as an attribute or as an element, and what it may hold.
struct Shape {
  std::string_view name;
  std::vector<Shape> members;
  bool has_text = true;
  bool repeats = false;
};

Shape repeated(std::string_view name, std::vector<Shape> members = {}) {
  return {name, std::move(members), true, true};
}

Shape container(std::string_view name, std::vector<Shape> members) {
  return {name, std::move(members), false};
}

Shape shape_of(std::string_view tag, FieldType type) {
  if (type == FieldType::pairs) return repeated(tag, {{"name"}, {"value"}});
  if (type == FieldType::content) return {tag, {{"value"}}};
  return type == FieldType::list ? repeated(tag) : Shape{tag};
}

/// `element`, with a member for each field.
template <class Definition>
Shape with_fields(Shape element) {
  for (const Field<Definition>& field : fields<Definition>()) {
    const std::string_view holder = holder_of(field);
    Shape& parent = holder.empty() ? element : *std::ranges::find(element.members, holder, &Shape::name);
    parent.members.push_back(shape_of(field.tag, field.member.type));
  }
  return element;
}

// clang-format off
const Shape& root_shape() {
  static const Shape shape = container("tasks", {
      with_fields<Task>(container("task", {{"name"}, container("http", {})})),
      with_fields<Trigger>(container("timer", {
          {"name"}, {"task-ref", {{"ref"}}},
          {"cron"}, {"daily"}, {"at"}, {"delay", {{"from"}}}, {"repeat-interval"}, {"repeat-count"},
          {"calendar-interval"}, container("daily-window", {{"every"}, {"from"}, {"to"}, {"on"}}),
          {"fixed-delay"}, {"after", {{"task"}, {"outcome"}, {"ref"}, {"status"}}}})),
      container("calendar", {
          {"name"}, {"zone"}, {"base"}, repeated("dates"), repeated("annual"), repeated("monthdays"),
          repeated("weekdays"), repeated("daily"), repeated("only"), repeated("cron"), repeated("workdays")})});
  return shape;
}
// clang-format on

void report_unknown(const Node& node, const Shape& parent, Errors& errors) {
  std::vector<std::string> known;
  known.reserve(parent.members.size());
  for (const Shape& member : parent.members) known.emplace_back(member.name);
  std::string cure = suggestion(node.name, known);
  if (cure.empty()) {
    cure =
        known.empty() ? ", which takes only text" : fmt::format(", which takes: {}", fmt::join(known, ", "));
  }
  errors.add(node.line, fmt::format("unknown {} {} in <{}>{}", node.is_attribute ? "attribute" : "element",
                                    label(node), parent.name, cure));
}

void check_shape(const Node& node, const Shape& shape, Errors& errors) {
  if (!shape.has_text && !node.text.empty()) {
    errors.add(node.text_line, fmt::format("unexpected text '{}' in {}", one_line(node.text), label(node)));
  }
  std::uint64_t seen = 0;
  for (const Node& child : node.children) {
    const auto member = std::ranges::find(shape.members, child.name, &Shape::name);
    if (member == shape.members.end()) {
      report_unknown(child, shape, errors);
      continue;
    }
    const std::uint64_t bit = std::uint64_t{1} << (member - shape.members.begin());
    if ((seen & bit) != 0 && !member->repeats) {
      errors.add(child.line, fmt::format("{} is given twice in one <{}>", label(child), shape.name));
    }
    seen |= bit;
    check_shape(child, *member, errors);
  }
}

}  // namespace

void check_definition(const Node& element, Errors& errors) {
  const Shape& root = root_shape();
  const auto shape = std::ranges::find(root.members, element.name, &Shape::name);
  if (shape == root.members.end()) return report_unknown(element, root, errors);
  check_shape(element, *shape, errors);
}

void check_root(const Node& root, Errors& errors) {
  if (root.name != "tasks") {
    const bool quartz = root.name == "job-scheduling-data";
    errors.fail(root.line, fmt::format("the root element is <{}>, not <tasks>{}", root.name,
                                       quartz ? "; convert a Quartz file with `detent import`" : ""));
  }
  check_shape(root, container("tasks", {{"service"}, {"zone"}}), errors);
}

}  // namespace detent::xml
