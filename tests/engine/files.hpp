#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "rig.hpp"

namespace detent::test {

/// A file with a command for each name, which runs each minute. An empty service is left out.
inline std::string commands(std::string_view service, const std::vector<std::string_view>& names) {
  std::string text =
      service.empty() ? "<tasks zone='UTC'>" : fmt::format("<tasks zone='UTC' service='{}'>", service);
  for (const std::string_view name : names) {
    text += fmt::format(
        "<task name='{0}'><command>true</command></task><timer><cron>0 * * * * ?</cron><task-ref "
        "ref='{0}'/></timer>",
        name);
  }
  return text + "</tasks>";
}

/// Replaces the tasks.xml in a folder of that name.
inline std::string deploy(Rig& rig, const std::string& folder, const std::string& text) {
  const Scratch& scratch = rig.store.scratch();
  std::filesystem::create_directories(scratch / folder);
  std::filesystem::rename(scratch.write("new", text), scratch / (folder + "/tasks.xml"));
  return scratch / (folder + "/tasks.xml");
}

/// A running node that watches the file in the folder of its name.
inline std::unique_ptr<Scheduler> node_with(Rig& rig, const std::string& name, const std::string& text) {
  auto node = rig.node(name);
  node->watch(deploy(rig, name, text));
  node->run_due();
  return node;
}

inline std::string in_force(Rig& rig) {
  std::vector<std::string> names;
  for (const TriggerInfo& info : rig->triggers({.states = {TriggerState::active}}))
    names.push_back(info.trigger.service + "/" + info.trigger.name);
  std::ranges::sort(names);
  return fmt::to_string(fmt::join(names, " "));
}

inline bool is_postgres(const Rig& rig) { return rig.store.location().starts_with("postgres"); }

}  // namespace detent::test
