#include <fmt/format.h>

#include <algorithm>

#include "elements.hpp"
#include "field_elements.hpp"
#include "grammar.hpp"

namespace detent::xml {
namespace {

std::string resolve_dir(std::string_view dir, const std::filesystem::path& folder) {
  if (dir.starts_with('~') || dir.starts_with('/')) return std::string(dir);
  const std::filesystem::path path = (folder / dir).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

void complete_command(const Node& command, const FileDefaults& defaults, Task& task, Errors& errors) {
  if (task.command.empty()) errors.add(command.line, "<command> is empty");
  task.dir = resolve_dir(task.dir, defaults.folder);
}

void complete_http(const Node& http, const FileDefaults& defaults, Task& task, Errors& errors) {
  task.dir = defaults.folder;
  if (task.http.urls.empty()) return errors.add(http.line, "<http> needs a url");
  // Checked apart from the rest of the task, so that an error has this line.
  errors.check(http.line, [&] { validate(Task{.name = "http", .http = task.http}); });
}

void require_one_action(const Node& element, const Task& task, Errors& errors) {
  const auto actions = std::ranges::count_if(element.children, [](const Node& child) {
    return child.name == "class" || child.name == "command" || child.name == "http";
  });
  if (actions != 1) {
    errors.add(element.line, fmt::format("task '{}' needs {} of class, <command> and <http>", task.name,
                                         actions == 0 ? "one" : "only one"));
  } else if (const Node* env = element.find("env"); env && task.command.empty()) {
    errors.add(env->line, "<env> is for a <command>; other tasks take <param>");
  }
}

}  // namespace

Task read_task(const Node& element, const FileDefaults& defaults, Errors& errors) {
  const std::size_t earlier_errors = errors.count();
  check_definition(element, errors);

  Task task{.service = defaults.service};
  task.name = element.text_of("name");
  read_fields(element, task, errors);
  if (const Node* command = element.find("command")) complete_command(*command, defaults, task, errors);
  if (const Node* http = element.find("http")) complete_http(*http, defaults, task, errors);

  // After an error, what seems to be missing is most likely the thing that was misspelt.
  if (errors.count() == earlier_errors && task.name.empty()) errors.add(element.line, "<task> needs a name");
  if (errors.count() == earlier_errors) require_one_action(element, task, errors);
  if (errors.count() == earlier_errors) errors.check(element.line, [&] { validate(task); });
  return task;
}

}  // namespace detent::xml
