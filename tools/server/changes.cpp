// The operations that write to the store.

#include <nlohmann/json.hpp>

#include "server/bodies.hpp"
#include "server/guard.hpp"

namespace detent::server {
namespace {

constexpr auto a_trigger = Target::Kind::trigger;
constexpr auto a_task = Target::Kind::task;

Json done() { return Json::object(); }

/// Handlers get a constant call, and a handle is cheap.
Control store(const Call& call) { return call.control; }

Place place_of(const Call& call) {
  if (call.path.contains("name")) return {call.service(), call.path.at("name"), true};
  return {call.grant.service.empty() ? default_service : call.grant.service};
}

Json write_definitions(const Call& call, std::vector<Task> tasks, std::vector<Trigger> triggers) {
  restore_credentials(call, tasks, triggers);
  guard_definitions(call, tasks, triggers);
  const bool overwrite = call.path.contains("name");
  return report::to_json(overwrite ? store(call).replace(triggers, tasks) : store(call).add(triggers, tasks));
}

Json write_triggers(const Call& call) {
  return write_definitions(call, {}, read_triggers(call.body, place_of(call)));
}

Json write_tasks(const Call& call) {
  return write_definitions(call, read_tasks(call.body, place_of(call)), {});
}

Json reschedule(const Call& call) {
  const Target target = named<a_trigger>(call);
  Trigger timing = read_timing(call.body);
  timing.service = target.service;
  guard_followed(call, timing);
  store(call).reschedule(target, timing.schedule, timing.zone);
  return done();
}

template <Target::Kind kind>
Json remove_named(const Call& call) {
  const Target target = named<kind>(call);
  if (kind == a_task) guard_task(call, target.service, target.name);
  return report::to_json(
      store(call).remove(target, call.flag("discard") ? IfWaiting::discard : IfWaiting::refuse));
}

Target whole_service(const Call& call) { return Target::whole_service(call.service()); }

template <Target (*target)(const Call&)>
Json pause_all_of(const Call& call) {
  store(call).pause(target(call), {call.instant("until"), call.text("reason")});
  return done();
}

template <Target (*target)(const Call&)>
Json resume_all_of(const Call& call) {
  Json holds = Json::array();
  for (const Hold& hold : store(call).resume(target(call)).holds)
    holds.push_back(report::to_json(hold, Zone::utc()));
  return {{"holds", holds}};
}

Json skip(const Call& call) {
  return {{"time", report::to_json(store(call).skip(named<a_trigger>(call)), call.zone())}};
}

template <Target::Kind kind>
Json fire(const Call& call) {
  const Target target = named<kind>(call);
  const Params params = read_fire_params(call.body);
  guard_fire(call, target, params);
  return {{"id", store(call).fire(target, params)}};
}

Json backfill(const Call& call) {
  const auto [from, to] = call.period();
  return {{"ids", store(call).backfill(named<a_trigger>(call), from, to,
                                       {call.flag("failed"), call.flag("again")})}};
}

Json redo(const Call& call) {
  const RunId id = attempts_of(call, false).front().id;
  return {{"id", id},
          {"attempt", store(call).redo(id, call.flag("again") ? IfSucceeded::again : IfSucceeded::refuse)}};
}

Json redo_failed(const Call& call) {
  const auto since = call.instant("since");
  if (!since) throw InvalidInput("give the parameter since");
  Json ids = Json::array();
  for (const Run& run : store(call).redo_failed(filter_of(call), *since)) ids.push_back(run.id);
  return {{"ids", ids}};
}

Json cancel(const Call& call) {
  return {{"in_time", store(call).cancel(attempts_of(call, false).front().id)}};
}

Json register_service(const Call& call) {
  Declaration declaration = read_declaration(call.body, call.service());
  restore_credentials(call, declaration.tasks, declaration.triggers);
  guard_declaration(call, declaration);
  return report::to_json(store(call).declare(declaration));
}

Json write_calendar(const Call& call) {
  return report::to_json(store(call).replace(read_calendar(call.body, place_of(call))));
}

Json remove_calendar(const Call& call) {
  store(call).remove_calendar(call.service(), call.path.at("name"));
  return done();
}

template <bool draining>
Json drain(const Call& call) {
  call.require_reach("");
  store(call).drain(call.path.at("name"), draining);
  return done();
}

Json declare_dead(const Call& call) {
  call.require_reach("");
  store(call).declare_dead(call.path.at("name"));
  return done();
}

}  // namespace

std::vector<Route> change_routes() {
  const std::string trigger = "/triggers/{service}/{name}";
  const std::string task = "/tasks/{service}/{name}";
  const std::string calendar = "/calendars/{service}/{name}";
  const std::vector<std::string> of_pause{"until", "reason", "zone"};
  return {
      {"POST",
       "/triggers",
       "Add one trigger or many, in one transaction",
       write_triggers,
       "ChangeCount",
       {},
       "Triggers"},
      {"PUT", trigger, "Add or overwrite a trigger", write_triggers, "ChangeCount", {}, "Trigger"},
      {"PATCH", trigger, "Give a trigger a new schedule", reschedule, "Done", {}, "Timing"},
      {"DELETE", trigger, "Remove a trigger", remove_named<a_trigger>, "Removal"},
      {"POST", trigger + "/pause", "Pause a trigger", pause_all_of<named<a_trigger>>, "Done", of_pause},
      {"POST", trigger + "/resume", "Resume or reinstall a trigger", resume_all_of<named<a_trigger>>,
       "Holds"},
      {"POST", trigger + "/skip", "Skip its next time", skip, "Skipped", {"zone"}},
      {"POST", trigger + "/fire", "Run a trigger now", fire<a_trigger>, "Fired", {}, "Fire"},
      {"POST",
       trigger + "/backfill",
       "Run its past times that have no run",
       backfill,
       "Backfilled",
       {"from", "to", "failed", "again", "zone"}},
      {"POST", "/tasks", "Add one task or many, in one transaction", write_tasks, "ChangeCount", {}, "Tasks"},
      {"PUT", task, "Add or overwrite a task", write_tasks, "ChangeCount", {}, "Task"},
      {"DELETE", task, "Remove a task and its triggers", remove_named<a_task>, "Removal", {"discard"}},
      {"POST", task + "/pause", "Pause a task", pause_all_of<named<a_task>>, "Done", of_pause},
      {"POST", task + "/resume", "Resume or reinstall a task", resume_all_of<named<a_task>>, "Holds"},
      {"POST", task + "/fire", "Run a task now", fire<a_task>, "Fired", {}, "Fire"},
      {"POST", "/runs/{id}/redo", "Start a new attempt of a run that is over", redo, "Fired", {"again"}},
      {"POST",
       "/redo-failed",
       "Redo each run whose last attempt failed",
       redo_failed,
       "Backfilled",
       {"service", "task", "trigger", "since", "zone"}},
      {"POST", "/runs/{id}/cancel", "Cancel a run", cancel, "Cancelled"},
      {"PUT",
       "/services/{service}",
       "Register a service's whole set of schedules",
       register_service,
       "ChangeCount",
       {},
       "Declaration"},
      {"POST", "/services/{service}/pause", "Pause a service", pause_all_of<whole_service>, "Done", of_pause},
      {"POST", "/services/{service}/resume", "Resume a service", resume_all_of<whole_service>, "Holds"},
      {"POST", "/pause", "Pause all that the token reaches", pause_all_of<whole_service>, "Done", of_pause},
      {"POST", "/resume", "Resume all that the token reaches", resume_all_of<whole_service>, "Holds"},
      {"PUT", calendar, "Add or overwrite a calendar", write_calendar, "ChangeCount", {}, "Calendar"},
      {"DELETE", calendar, "Remove a calendar", remove_calendar, "Done"},
      {"POST", "/nodes/{name}/drain", "Have a node take no more work", drain<true>, "Done"},
      {"POST", "/nodes/{name}/resume", "Have a drained node take work again", drain<false>, "Done"},
      {"POST", "/nodes/{name}/dead", "Say that a node which is out of touch has died", declare_dead, "Done"},
  };
}

}  // namespace detent::server
