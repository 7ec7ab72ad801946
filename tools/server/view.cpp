#include "server/view.hpp"

#include <algorithm>
#include <detent/http.hpp>
#include <detent/text.hpp>

#include "server/credentials.hpp"

namespace detent::server {
namespace {

/// A follower's parameter, with the message of the run that it follows.
constexpr const char* inherited = "DETENT_AFTER_MESSAGE";
/// How far back a message is traced through followers.
constexpr int most_followed = 8;
/// A shorter value, such as `true`, is too likely to be in a text by chance.
constexpr std::size_t shortest_sought = 6;
/// Looking for more would take too long, so then the whole text is hidden.
constexpr std::size_t most_sought = 200;

std::string param_of(const Run& run, std::string_view name) {
  const auto found = run.params.find(name);
  return found == run.params.end() ? "" : found->second;
}

void hide(std::vector<std::string> credentials, std::string& text) {
  std::erase_if(credentials, [](const std::string& one) { return one.size() < shortest_sought; });
  if (text.empty() || credentials.empty()) return;
  text = credentials.size() > most_sought ? std::string(mask) : without_secrets(std::move(text), credentials);
}

}  // namespace

Json View::of(TaskInfo info) {
  info.task = masked(std::move(info.task));
  return report::to_json(info, zone_);
}

Json View::of(TriggerInfo info) {
  info.trigger.params = masked(std::move(info.trigger.params));
  return report::to_json(info, zone_);
}

Json View::of(Run run) {
  call_.stop_if_asked();
  if (!run.message.empty() || !run.output.empty() || run.params.contains(inherited)) {
    const Credentials credentials = known_to(run);
    hide(credentials, run.message);
    hide(credentials, run.output);
    if (run.params.contains(inherited)) hide(credentials, run.params[inherited]);
  }
  run.params = masked(std::move(run.params));
  return report::to_json(run, zone_);
}

Json View::why(const Target& target) {
  const RunQuery last_failure{.target = target,
                              .statuses = {RunStatus::failed, RunStatus::timed_out, RunStatus::interrupted},
                              .limit = 1};
  // The answer quotes a failure's message, and another run may fail while it is put together.
  std::vector<Run> quoted = call_.control.runs(last_failure);
  Explanation answer = call_.control.why(target, zone_);
  if (!quoted.empty()) {
    quoted.append_range(call_.control.runs(
        {.target = target, .statuses = last_failure.statuses, .after = quoted.front().cursor, .limit = 16}));
  }
  quoted.append_range(call_.control.runs(last_failure));
  for (const Run& run : quoted) {
    const Credentials credentials = known_to(run);
    for (Explanation::Line& line : answer.lines) {
      if (line.topic == "last failure") hide(credentials, line.text);
    }
  }
  return report::to_json(answer);
}

/// What the run's job was given, and so may have repeated.
View::Credentials View::known_to(Run run) {
  Credentials credentials;
  for (int followed = 0;; ++followed) {
    credentials.append_range(credentials_of(run.params));
    credentials.append_range(of_task(run.service, run.task));
    std::string message = param_of(run, inherited);
    if (message.empty()) return credentials;
    auto earlier = followed < most_followed ? followed_by(run) : std::nullopt;
    if (!earlier) {
      credentials.push_back(std::move(message));  // Nothing tells which part of it is secret.
      return credentials;
    }
    run = std::move(*earlier);
  }
}

const View::Credentials& View::of_task(const std::string& service, const std::string& name) {
  const auto [entry, is_new] = of_tasks_.try_emplace({service, name});
  if (!is_new) return entry->second;
  try {
    for (const TaskInfo& info : call_.control.tasks({service, name, Target::Kind::task}))
      entry->second = credentials_of(info.task);
  } catch (const NotFound&) {
    // History outlives its task.
  }
  return entry->second;
}

/// Nothing if it has been pruned, or is beyond the token's reach.
std::optional<Run> View::followed_by(const Run& follower) const {
  const auto id = to_integer(param_of(follower, "DETENT_AFTER_RUN_ID"));
  auto found = id ? call_.control.runs({.id = id, .limit = 1}) : std::vector<Run>();
  if (found.empty() || !call_.reaches(found.front().service)) return std::nullopt;
  return std::move(found.front());
}

}  // namespace detent::server
