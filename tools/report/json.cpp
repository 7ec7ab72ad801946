#include "report/json.hpp"

#include "report/upcoming.hpp"

#include <nlohmann/json.hpp>

namespace detent::report {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json object_of(const Params& params) {
  Json json = Json::object();
  // The names are distinct already, and an ordered object would search for each one.
  auto& members = json.get_ref<Json::object_t&>();
  for (const auto& [name, value] : params) members.emplace_back(name, value);
  return json;
}

/// An ordered object copies its members each time that it grows.
Json with_room_for(std::size_t members) {
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(members);
  return json;
}

Json change_json(const Change& change, const Zone& zone) {
  if (change.what.empty()) return {};
  Json json = with_room_for(3);
  json["what"] = change.what;
  json["who"] = change.who;
  json["when"] = to_json(change.when, zone);
  return json;
}

template <class Definition>
void add_fields(Json& json, const Definition& definition, const Zone& zone, bool of_http) {
  for (const Field<Definition>& field : fields<Definition>()) {
    if ((field.group == FieldGroup::http) == of_http)
      json[std::string(field.name)] = field_json(field.member.get(definition), zone);
  }
}

}  // namespace

Json to_json(const std::optional<Instant>& instant, const Zone& zone) {
  return instant ? Json(format_instant(*instant, zone)) : Json();
}

Json field_json(const FieldValue& value, const Zone& zone) {
  return std::visit(
      [&]<class Value>(const Value& given) -> Json {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return {};
        } else if constexpr (std::is_same_v<Value, Instant>) {
          return format_instant(given, zone);
        } else if constexpr (std::is_same_v<Value, Params>) {
          return object_of(given);
        } else {
          return given;
        }
      },
      value);
}

Json to_json(const TaskInfo& info, const Zone& zone) {
  const Task& task = info.task;
  Json json = with_room_for(fields<Task>().size() + 9);
  json["service"] = task.service;
  json["name"] = task.name;
  add_fields(json, task, zone, false);
  json["url"] = task.http.urls.empty() ? Json() : Json(task.http.urls.front());
  Json& http = json["http"];
  if (!task.http.urls.empty()) add_fields(http, task, zone, true);
  json["paused"] = info.paused;
  json["retiring"] = info.retiring;
  json["declared"] = info.declared;
  json["problem"] = or_null(info.problem);
  json["change"] = change_json(info.change, zone);
  return json;
}

Json to_json(const TriggerInfo& info, const Zone& zone) {
  const Trigger& trigger = info.trigger;
  Json json = with_room_for(fields<Trigger>().size() + 14);
  json["service"] = trigger.service;
  json["name"] = trigger.name;
  json["task"] = trigger.task;
  add_fields(json, trigger, zone, false);
  // These are strings even where an invalid trigger has none.
  json["schedule"] = trigger.schedule;
  json["zone"] = trigger.zone;
  json["meaning"] = or_null(meaning(trigger.schedule));
  json["state"] = to_string(info.state);
  json["next_fire_time"] = to_json(info.next_fire_time, zone);
  json["held_time"] = to_json(info.held_time, zone);
  json["prev_fire_time"] = to_json(info.prev_fire_time, zone);
  json["fire_count"] = info.fire_count;
  json["misfire_count"] = info.misfire_count;
  json["last_status"] = info.last_status ? Json(to_string(*info.last_status)) : Json();
  json["declared"] = info.declared;
  json["problem"] = or_null(info.problem);
  json["change"] = change_json(info.change, zone);
  return json;
}

Json to_json(const Run& run, const Zone& zone) {
  Json json = with_room_for(18);
  json["id"] = run.id;
  json["service"] = run.service;
  json["task"] = run.task;
  json["trigger_name"] = or_null(run.trigger);
  json["scheduled_time"] = to_json(run.scheduled_time, zone);
  json["started_time"] = to_json(run.started_time, zone);
  json["finished_time"] = to_json(run.finished_time, zone);
  json["queued_until"] = to_json(run.queued_until, zone);
  json["status"] = to_string(run.status);
  json["rule"] = or_null(run.rule);
  json["missed"] = run.missed;
  json["attempt"] = run.attempt;
  json["node"] = or_null(run.node);
  json["message"] = or_null(run.message);
  json["output"] = or_null(run.output);
  json["ready_time"] = to_json(run.ready_time, zone);
  json["params"] = object_of(run.params);
  json["idempotency_key"] = or_null(run.key);
  return json;
}

Json to_json(const Hold& hold, const Zone& zone) {
  const Target& target = hold.target;
  Json json;
  json["level"] = target.name.empty() ? (target.service.empty() ? "all" : "service")
                                      : (target.kind == Target::Kind::task ? "task" : "trigger");
  json["service"] = or_null(target.service);
  json["name"] = or_null(target.name);
  json["who"] = hold.who;
  json["since"] = to_json(hold.since, zone);
  json["until"] = to_json(hold.until, zone);
  json["reason"] = or_null(hold.reason);
  return json;
}

Json to_json(const NodeInfo& node, const Zone& zone) {
  Json json;
  json["name"] = node.name;
  json["host"] = node.host;
  json["pid"] = node.pid;
  json["state"] = to_string(node.state);
  json["started"] = to_json(node.started, zone);
  json["last_seen"] = to_json(node.last_seen, zone);
  json["running"] = node.running;
  return json;
}

Json to_json(const ServiceInfo& service) {
  Json json;
  json["name"] = service.name;
  json["file"] = or_null(service.file);
  json["load_error"] = or_null(service.load_error);
  json["problems"] = service.problems;
  return json;
}

Json to_json(const NamedCalendar& calendar) {
  Json json;
  json["service"] = calendar.service;
  json["name"] = calendar.name;
  json["rules"] = calendar.rules;
  return json;
}

Json to_json(const Explanation& explanation) {
  Json json;
  json["subject"] = explanation.subject;
  Json& lines = json["lines"] = Json::array();
  for (const auto& line : explanation.lines) {
    Json& entry = lines.emplace_back();
    entry["topic"] = line.topic;
    entry["text"] = line.text;
  }
  return json;
}

Json to_json(const ChangeCount& count) {
  Json json;
  json["added"] = count.added;
  json["changed"] = count.changed;
  json["removed"] = count.removed;
  json["unchanged"] = count.unchanged;
  return json;
}

Json to_json(const Removal& removal) {
  Json json;
  json["triggers"] = removal.triggers;
  json["in_time"] = removal.in_time;
  json["cancelled"] = removal.cancelled;
  return json;
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace detent::report
