#include <detent/records.hpp>

#include <utility>

#include "base/enum_names.hpp"

namespace detent {
namespace {

constexpr std::array<std::string_view, 6> trigger_states{"active",      "paused",  "complete",
                                                         "uninstalled", "removed", "invalid"};
constexpr std::array<std::string_view, 8> run_statuses{"queued",    "running",   "succeeded",   "failed",
                                                       "timed_out", "cancelled", "interrupted", "skipped"};
constexpr std::array<std::string_view, 4> node_states{"alive", "draining", "stopped", "dead"};

}  // namespace

std::string_view to_string(TriggerState state) { return trigger_states.at(std::to_underlying(state)); }
std::string_view to_string(RunStatus status) { return run_statuses.at(std::to_underlying(status)); }
std::string_view to_string(NodeInfo::State state) { return node_states.at(std::to_underlying(state)); }

TriggerState parse_trigger_state(std::string_view text) {
  return parse_name<TriggerState>("a trigger's state", trigger_states, text);
}

RunStatus parse_run_status(std::string_view text) {
  return parse_name<RunStatus>("a run's status", run_statuses, text);
}

NodeInfo::State parse_node_state(std::string_view text) {
  return parse_name<NodeInfo::State>("a node's state", node_states, text);
}

Target::Target(std::string_view path) {
  const auto slash = path.find('/');
  if (slash != std::string_view::npos) service = trim(path.substr(0, slash));
  name = trim(path.substr(slash + 1));
  if (name.empty()) throw InvalidInput(fmt::format("'{}' names no trigger or task", path));
}

Target Target::trigger(std::string_view path) {
  Target target(path);
  target.kind = Kind::trigger;
  return target;
}

Target Target::task(std::string_view path) {
  Target target(path);
  target.kind = Kind::task;
  return target;
}

}  // namespace detent
