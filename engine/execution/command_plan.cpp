#include "command_plan.hpp"

#include <unistd.h>
#include <detent/text.hpp>

namespace detent::engine {
namespace {

Params inherited_variables(const VariableNames& secret) {
  Params variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name == text || name.starts_with("DETENT_") || name == "NOTIFY_SOCKET" || secret.contains(name))
      continue;
    variables.emplace(name, text.substr(name.size() + 1));
  }
  return variables;
}

/// What a login would give another user. Of this process's variables, that is only the locale and the zone.
Params login_variables(const User& user, const std::string& shell, Params inherited) {
  std::erase_if(inherited, [](const auto& variable) {
    const std::string& name = variable.first;
    return name != "LANG" && name != "LANGUAGE" && !name.starts_with("LC_") && name != "TZ";
  });
  inherited.insert({{"HOME", user.home},
                    {"USER", user.name},
                    {"LOGNAME", user.name},
                    {"SHELL", shell},
                    {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}});
  return inherited;
}

}  // namespace

Spawn plan_command(JobContext& context, const VariableNames& secret) {
  const Task& task = context.task();
  Spawn plan{.arguments = {task.shell.empty() ? "/bin/sh" : task.shell, "-c", task.command},
             .folder = task.dir};
  Params variables = inherited_variables(secret);

  const bool starts_at_home = task.dir == "~" || task.dir.starts_with("~/");
  if (!task.user.empty() || starts_at_home) {
    Account account = Account::find(task.user);
    if (starts_at_home) plan.folder = account.home + task.dir.substr(1);
    if (account.id != geteuid()) {
      variables = login_variables(account, plan.arguments.front(), std::move(variables));
      plan.account = std::move(account);
    }
  }

  for (auto& [name, value] : command_variables(task, context.params())) variables[name] = std::move(value);
  variables["DETENT_RUN_ID"] = std::to_string(context.run_id());
  variables["DETENT_IDEMPOTENCY_KEY"] = context.idempotency_key();
  variables["DETENT_SERVICE"] = task.service;
  variables["DETENT_TASK"] = task.name;
  variables["DETENT_TRIGGER"] = context.trigger();
  variables["DETENT_SCHEDULED_TIME"] = format_instant(context.scheduled_time(), Zone::utc());
  variables["DETENT_ATTEMPT"] = std::to_string(context.attempt());
  variables["DETENT_FIRE_COUNT"] = std::to_string(context.fire_count());
  for (const auto& [name, value] : variables)
    plan.environment.push_back(std::string(name).append("=").append(value));
  return plan;
}

void add_secret_variables(const HttpCall& call, VariableNames& secret) {
  for (SecretName& one : secrets_of(call)) {
    if (one.source == SecretName::Source::env) secret.insert(std::move(one.name));
  }
}

}  // namespace detent::engine
