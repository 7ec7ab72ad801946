#include "server/guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <detent/http.hpp>
#include <detent/text.hpp>

#include "server/credentials.hpp"

namespace detent::server {
namespace {

bool is_guarded(const Task& task) {
  return !task.command.empty() || !task.shell.empty() || !task.user.empty() || !task.env.empty() ||
         reads_secrets(task.http);
}

std::vector<TaskInfo> stored_tasks(const Call& call, const Target& target) {
  try {
    return call.control.tasks(target);
  } catch (const NotFound&) {
    return {};
  }
}

/// Sorted. Asking for the service, and not for each name, spares the store a search for near misses.
std::vector<std::string> guarded_tasks(const Call& call, const std::string& service) {
  std::vector<std::string> names;
  for (const TaskInfo& info : stored_tasks(call, Target::whole_service(service))) {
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

bool has_mask(const auto& definition) { return std::ranges::contains(credentials_of(definition), mask); }

/// It would take the credential's place without a word.
void refuse_mask(const auto& definition, std::string_view kind, std::string_view name) {
  if (!has_mask(definition)) return;
  throw InvalidInput(
      fmt::format("the {} '{}' has {} in place of a credential; send the real one", kind, name, mask));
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
    for (const TaskInfo& info : stored_tasks(call, Target::whole_service(service.name))) {
      if (info.declared && is_guarded(info.task)) refuse_guarded(info.task.name);
    }
  }
  guard_definitions(call, declaration.tasks, declaration.triggers);
}

void restore_credentials(const Call& call, std::span<Task> tasks, std::span<Trigger> triggers) {
  for (Task& task : tasks) {
    if (!has_mask(task)) continue;
    call.require_reach(task.service);
    for (const TaskInfo& stored : stored_tasks(call, {task.service, task.name, Target::Kind::task}))
      unmask(task, stored.task);
    refuse_mask(task, "task", task.name);
  }
  for (Trigger& trigger : triggers) {
    if (!has_mask(trigger.params)) continue;
    call.require_reach(trigger.service);
    unmask(trigger.params, stored_params(call, trigger));
    refuse_mask(trigger.params, "trigger", trigger.name.empty() ? trigger.task : trigger.name);
  }
}

void guard_fire(const Call& call, const Target& target, const Params& params) {
  if (params.empty()) return;
  guard_task(call, target.service,
             target.kind == Target::Kind::task ? target.name : one_trigger(call, target).trigger.task);
  refuse_mask(params, "run of", target.name);
}

}  // namespace detent::server
