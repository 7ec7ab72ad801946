#include "server/guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <detent/http.hpp>
#include <detent/text.hpp>

namespace detent::server {
namespace {

constexpr std::string_view mask = "***";

bool is_guarded(const Task& task) {
  return !task.command.empty() || !task.shell.empty() || !task.user.empty() || !task.env.empty() ||
         reads_secrets(task.http);
}

std::vector<TaskInfo> tasks_of(const Call& call, const std::string& service) {
  try {
    return call.control.tasks(Target::whole_service(service));
  } catch (const NotFound&) {
    return {};
  }
}

/// Sorted. Asking for the service, and not for each name, spares the store a search for near misses.
std::vector<std::string> guarded_tasks(const Call& call, const std::string& service) {
  std::vector<std::string> names;
  for (const TaskInfo& info : tasks_of(call, service)) {
    if (is_guarded(info.task)) names.push_back(info.task.name);
  }
  std::ranges::sort(names);
  return names;
}

[[noreturn]] void refuse_guarded(std::string_view task) {
  throw Refusal(403, fmt::format("the task '{}' runs a command or reads a secret, so no token may define it, "
                                 "remove it or set its parameters; put it in tasks.xml, or start detent with "
                                 "--allow-commands",
                                 task));
}

/// What the trigger of that name now passes to the same task.
Params stored_params(const Call& call, const Trigger& trigger) {
  try {
    const std::string& name = trigger.name.empty() ? trigger.task : trigger.name;
    const auto found = call.control.triggers({.target = {trigger.service, name, Target::Kind::trigger}});
    return !found.empty() && found[0].trigger.task == trigger.task ? found[0].trigger.params : Params();
  } catch (const NotFound&) {
    return {};
  }
}

bool is_credential(std::string_view name) {
  static constexpr std::array words = {"auth", "cookie", "credential", "key",
                                       "pass", "secret", "sig",        "token"};
  return std::ranges::any_of(words, [text = lower(name)](const char* word) { return text.contains(word); });
}

bool is_literal(const std::string& value) { return !value.empty() && !reads_secrets({.body = value}); }

std::string masked_url(std::string url) {
  if (const auto query = url.find('?'); query != std::string::npos) {
    auto fields = split(std::string_view(url).substr(query + 1), '&');
    for (auto& field : fields) {
      const auto value = field.find('=') + 1;
      if (value > 0 && is_credential(field.substr(0, value)) && is_literal(field.substr(value))) {
        field.replace(value, std::string::npos, mask);
      }
    }
    url = fmt::format("{}?{}", url.substr(0, query), fmt::join(fields, "&"));
  }
  if (const auto scheme = url.find("://"); scheme != std::string::npos) {
    const auto user = scheme + 3;
    const auto at = url.rfind('@', url.find_first_of("/?#", user));
    if (at != std::string::npos && at > user && is_literal(url.substr(user, at - user))) {
      const auto colon = url.find(':', user);
      const auto password = colon < at ? colon + 1 : user;
      url.replace(password, at - password, mask);
    }
  }
  return url;
}

/// A task that was read from the API and sent back would lose its credentials without a word.
void refuse_masks(const Task& task) {
  const auto is_mask = [](const auto& entry) { return entry.second == mask; };
  const auto has_mask = [](const std::string& url) { return url.contains(mask); };
  if (std::ranges::any_of(task.http.headers, is_mask) || std::ranges::any_of(task.env, is_mask) ||
      std::ranges::any_of(task.http.urls, has_mask)) {
    throw InvalidInput(
        fmt::format("the task '{}' has {} in place of a credential; send the real one", task.name, mask));
  }
}

}  // namespace

void guard_followed(const Call& call, const Trigger& trigger) {
  if (call.grant.service.empty() || !lower(trigger.schedule).contains("after")) return;
  const Schedule schedule = Schedule::parse(trigger.schedule);
  if (schedule.kind() != Schedule::Kind::after) return;
  const After& after = schedule.after();
  call.require_reach(after.service.empty() && after.task != "*" ? trigger.service : after.service);
}

void guard_task(const Call& call, const std::string& service, const std::string& task) {
  const auto stored = call.control.tasks({service, task, Target::Kind::task});
  if (!call.commands_allowed && std::ranges::any_of(stored, is_guarded, &TaskInfo::task))
    refuse_guarded(task);
}

void guard_definitions(const Call& call, std::span<const Task> tasks, std::span<const Trigger> triggers) {
  for (const Task& task : tasks) {
    call.require_reach(task.service);
    if (!call.commands_allowed && is_guarded(task)) refuse_guarded(task.name);
    refuse_masks(task);
  }
  for (const Trigger& trigger : triggers) {
    call.require_reach(trigger.service);
    guard_followed(call, trigger);
  }
  if (call.commands_allowed) return;

  std::map<std::string, std::vector<std::string>> guarded;  // By service, each read once.
  const auto is_stored_guarded = [&](const std::string& service, const std::string& task) {
    const auto [names, is_new] = guarded.try_emplace(service);
    if (is_new) names->second = guarded_tasks(call, service);
    return std::ranges::binary_search(names->second, task);
  };
  for (const Task& task : tasks) {
    if (is_stored_guarded(task.service, task.name)) refuse_guarded(task.name);
  }
  for (const Trigger& trigger : triggers) {
    if (is_stored_guarded(trigger.service, trigger.task) && trigger.params != stored_params(call, trigger)) {
      refuse_guarded(trigger.task);
    }
  }
}

void guard_declaration(const Call& call, const Declaration& declaration) {
  for (const ServiceInfo& service : call.control.services()) {
    if (service.name != declaration.service) continue;
    if (!service.file.empty()) {
      throw Conflict(fmt::format("the service '{}' is declared by {}, so it cannot be registered",
                                 service.name, service.file));
    }
    if (call.commands_allowed) continue;
    for (const TaskInfo& info : tasks_of(call, service.name)) {
      if (info.declared && is_guarded(info.task)) refuse_guarded(info.task.name);
    }
  }
  guard_definitions(call, declaration.tasks, declaration.triggers);
}

Task masked(Task task) {
  for (auto& url : task.http.urls) url = masked_url(std::move(url));
  for (Params* entries : {&task.http.headers, &task.env}) {
    for (auto& [name, value] : *entries) {
      if (is_credential(name) && is_literal(value)) value = mask;
    }
  }
  return task;
}

}  // namespace detent::server
