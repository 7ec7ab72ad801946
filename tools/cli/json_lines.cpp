#include "cli/json_lines.hpp"

#include "cli/terminal.hpp"
#include "report/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace detent::cli {
namespace {

/// JSON lets DEL and the controls U+0080 to U+009F through as they are, and a terminal may obey them.
void print_object(const report::Json& object) {
  const std::string text = report::dump(object);
  if (!text.contains('\xc2') && !text.contains('\x7f')) return write_line(text);
  std::string line;
  line.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\xc2' && static_cast<unsigned char>(text[i + 1]) < 0xa0) {
      line += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
    } else if (text[i] == '\x7f') {
      line += "\\u007f";
    } else {
      line += text[i];
    }
  }
  write_line(line);
}

}  // namespace

void print_json(const TaskInfo& task, const Zone& zone) { print_object(report::to_json(task, zone)); }
void print_json(const TriggerInfo& trigger, const Zone& zone) {
  print_object(report::to_json(trigger, zone));
}
void print_json(const Run& run, const Zone& zone) { print_object(report::to_json(run, zone)); }
void print_json(const NodeInfo& node, const Zone& zone) { print_object(report::to_json(node, zone)); }
void print_json(const NamedCalendar& calendar) { print_object(report::to_json(calendar)); }
void print_json(const Explanation& explanation) { print_object(report::to_json(explanation)); }
void print_json(const ChangeCount& count) { print_object(report::to_json(count)); }
void print_json(const Removal& removal) { print_object(report::to_json(removal)); }

void print_fields(std::initializer_list<JsonMember> fields) {
  report::Json object;
  for (const JsonMember& field : fields) {
    std::visit([&](const auto& value) { object[field.name] = value; }, field.value);
  }
  print_object(object);
}

}  // namespace detent::cli
