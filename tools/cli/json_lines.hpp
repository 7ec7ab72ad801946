#pragma once

#include <detent/control.hpp>

#include <variant>

// What `--json` prints: one object a line.

namespace detent::cli {

void print_json(const TaskInfo& task, const Zone& zone);
void print_json(const TriggerInfo& trigger, const Zone& zone);
void print_json(const Run& run, const Zone& zone);
void print_json(const NodeInfo& node, const Zone& zone);
void print_json(const NamedCalendar& calendar);
void print_json(const Explanation& explanation);
void print_json(const ChangeCount& count);
void print_json(const Removal& removal);

struct JsonMember {
  const char* name;
  std::variant<std::string, std::int64_t, bool> value;
};
void print_fields(std::initializer_list<JsonMember> fields);

}  // namespace detent::cli
