#include <fmt/format.h>

#include <algorithm>

#include "elements.hpp"
#include "grammar.hpp"
#include "values.hpp"

namespace detent::xml {
namespace {

std::optional<Duration> parse_timeout(std::string_view text) {
  if (lower(text) == "none") return std::nullopt;
  return parse_duration(text);
}

int parse_natural(std::string_view text) { return parse_int(text, 0); }

std::string resolve_dir(std::string_view dir, const std::filesystem::path& folder) {
  if (dir.starts_with('~') || dir.starts_with('/')) return std::string(dir);
  const std::filesystem::path path = (folder / dir).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

void read_command(const Node& command, const FileDefaults& defaults, Task& task, Errors& errors) {
  task.command = trim(command.text);
  if (task.command.empty()) errors.add(command.line, "<command> is empty");
  task.shell = command.text_of("shell");
  task.user = command.text_of("user");
  task.dir = resolve_dir(command.text_of("dir"), defaults.folder);
  read_option(command, "uninstall-status", task.uninstall_status, parse_natural, errors);
}

void read_http(const Node& http, const FileDefaults& defaults, Task& task, Errors& errors) {
  for (const Node& child : http.children) {
    if (child.name == "url") task.http.urls.emplace_back(trim(child.text));
  }
  read_option(http, "method", task.http.method, upper, errors);
  task.http.headers = read_named_values(http, "header", errors);
  if (const Node* body = http.find("body")) task.http.body = one_value(*body, {"value"}, errors);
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
  task.description = element.text_of("desc");
  task.class_name = element.text_of("class");
  task.host = element.text_of("host");
  task.params = read_named_values(element, "param", errors);
  task.env = read_named_values(element, "env", errors);
  if (const Node* command = element.find("command")) read_command(*command, defaults, task, errors);
  if (const Node* http = element.find("http")) read_http(*http, defaults, task, errors);
  read_option(element, "concurrency", task.concurrency, parse_concurrency, errors);
  read_option(element, "overlap", task.overlap, parse_overlap, errors);
  read_option(element, "timeout", task.timeout, parse_timeout, errors);
  read_option(element, "retries", task.retries, parse_natural, errors);
  read_option(element, "backoff", task.backoff, Backoff::parse, errors);
  read_option(element, "recover", task.recover, parse_flag, errors);

  // After an error, what seems to be missing is most likely the thing that was misspelt.
  if (errors.count() == earlier_errors && task.name.empty()) errors.add(element.line, "<task> needs a name");
  if (errors.count() == earlier_errors) require_one_action(element, task, errors);
  if (errors.count() == earlier_errors) errors.check(element.line, [&] { validate(task); });
  return task;
}

}  // namespace detent::xml
