#include "server/bodies.hpp"

#include <fmt/format.h>

#include <detent/error.hpp>
#include <detent/text.hpp>
#include <nlohmann/json.hpp>

namespace detent::server {
namespace {

using Value = nlohmann::json;

constexpr int nesting_limit = 64;
/// An empty one takes two bytes of the body, and hundreds once it is read.
constexpr int container_limit = 250'000;

void limit_structure(std::string_view text) {
  int depth = 0;
  int containers = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if (c != '[' && c != '{') continue;
    if (++depth > nesting_limit) {
      throw InvalidInput(fmt::format("the body is nested more than {} deep", nesting_limit));
    }
    if (++containers > container_limit) {
      throw InvalidInput(fmt::format("the body has more than {} objects and arrays", container_limit));
    }
  }
}

Value parse_body(std::string_view body) {
  if (trim(body).empty()) throw InvalidInput("this request needs a JSON body");
  limit_structure(body);
  try {
    return Value::parse(body);
  } catch (const Value::exception& error) {
    const std::string_view cause = error.what();
    throw InvalidInput(fmt::format("the body is not JSON: {}", cause.substr(cause.find(' ') + 1, 200)));
  }
}

/// Reads one object's fields by name. One that is absent or null leaves its destination as it is.
class Fields {
 public:
  /// `path` leads to the object, for messages: `tasks[2].http`.
  Fields(const Value& object, std::string path) : object_(object), path_(std::move(path)) {
    if (!object.is_object())
      throw InvalidInput((path_.empty() ? "the body" : path_) + " must be a JSON object");
  }

  const Value* find(const char* name) {
    known_.emplace_back(name);
    const auto found = object_.find(name);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  std::string path(std::string_view name) const {
    return path_ + (path_.empty() ? "" : ".") + std::string(name);
  }

  void require(bool holds, std::string_view name, std::string_view what) const {
    if (!holds) throw InvalidInput(fmt::format("{} must be {}", path(name), what));
  }

  void read(const char* name, std::string& text) {
    if (const Value* value = find(name)) {
      require(value->is_string(), name, "a string");
      text = *value;
    }
  }

  void read(const char* name, bool& flag) {
    if (const Value* value = find(name)) {
      require(value->is_boolean(), name, "true or false");
      flag = *value;
    }
  }

  template <class Destination>
  void read_integer(const char* name, Destination& number) {
    if (const Value* value = find(name)) {
      require(value->is_number_integer() && std::abs(value->get<double>()) < 1e9, name,
              "a whole number under a billion");
      number = value->get<int>();
    }
  }

  void read(const char* name, Params& params) {
    if (const Value* value = find(name)) {
      require(value->is_object(), name, "an object");
      for (const auto& [key, item] : value->get_ref<const Value::object_t&>()) {
        require(item.is_primitive() && !item.is_null(), fmt::format("{}.{}", name, key), "a string");
        params[key] = item.is_string() ? item.get<std::string>() : item.dump();
      }
    }
  }

  /// For a string that `parse` understands.
  template <class Destination, class Parse>
  void read(const char* name, Destination& destination, Parse parse) {
    std::string text;
    read(name, text);
    try {
      if (!text.empty()) destination = parse(text);
    } catch (const InvalidInput& error) {
      throw InvalidInput(fmt::format("{}: {}", path(name), error.what()));
    }
  }

  void read_place(const Place& place, std::string& service, std::string& name) {
    read("service", service = place.service);
    read("name", name = place.name);
    require(!service.empty(), "service", "a name");
    if (!place.fixed) return;
    require(service == place.service, "service", "the one in the URL");
    require(place.name.empty() || name == place.name, "name", "the one in the URL");
  }

  /// Refuses any field that was not asked for and is not `ignored`.
  void finish(std::initializer_list<std::string_view> ignored = {}) const {
    for (const auto& [name, value] : object_.get_ref<const Value::object_t&>()) {
      if (std::ranges::count(known_, name) + std::ranges::count(ignored, name) > 0) continue;
      const std::string shown = name.substr(0, limits::name_bytes);
      const std::vector<std::string> candidates(known_.begin(), known_.end());
      throw InvalidInput(fmt::format("there is no field '{}'{}", path(shown), suggestion(shown, candidates)));
    }
  }

 private:
  const Value& object_;
  std::string path_;
  std::vector<std::string_view> known_;
};

/// `task_url` is called unless the object has its own.
HttpCall http_from(Fields fields, const std::string& task_url) {
  HttpCall call;
  fields.read("url", call.urls, [](const std::string& url) { return std::vector{url}; });
  if (const Value* urls = fields.find("urls")) {
    fields.require(call.urls.empty(), "urls", "left out where there is a url");
    fields.require(urls->is_array() && std::ranges::all_of(*urls, &Value::is_string), "urls",
                   "an array of strings");
    urls->get_to(call.urls);
  }
  if (call.urls.empty() && !task_url.empty()) call.urls = {task_url};
  fields.read("method", call.method, upper);
  fields.read("headers", call.headers);
  if (const Value* body = fields.find("body"))
    call.body = body->is_string() ? body->get<std::string>() : body->dump();
  fields.finish();
  fields.require(!call.urls.empty(), "url", "given, or else urls");
  return call;
}

Task task_from(Fields fields, const Place& place) {
  Task task;
  fields.read_place(place, task.service, task.name);
  fields.read("description", task.description);
  fields.read("class", task.class_name);
  fields.read("command", task.command);
  std::string url;
  fields.read("url", url);
  if (!url.empty()) task.http.urls = {url};
  if (const Value* http = fields.find("http")) task.http = http_from({*http, fields.path("http")}, url);
  fields.require(url.empty() || url == task.http.urls.front(), "url", "the first of http.urls, or left out");

  fields.read("params", task.params);
  if (const Value* limit = fields.find("concurrency"); limit != nullptr && *limit == "unlimited") {
    task.concurrency = Task::unlimited;
  } else {
    fields.read_integer("concurrency", task.concurrency);
    fields.require(task.concurrency > 0, "concurrency", "1 or more, or \"unlimited\"");
  }
  fields.read("overlap", task.overlap, parse_overlap);
  fields.read("timeout", task.timeout, parse_duration);
  fields.read_integer("retries", task.retries);
  fields.read("backoff", task.backoff, Backoff::parse);
  fields.read("recover", task.recover);
  fields.read("host", task.host);
  fields.read("shell", task.shell);
  fields.read("dir", task.dir);
  fields.read("user", task.user);
  fields.read("env", task.env);
  fields.read_integer("uninstall_status", task.uninstall_status);
  fields.finish({"paused", "declared", "problem", "change"});
  return task;
}

Trigger trigger_from(Fields fields, const Place& place) {
  Trigger trigger;
  fields.read_place(place, trigger.service, trigger.name);
  fields.read("task", trigger.task);
  fields.read("schedule", trigger.schedule);
  fields.read("zone", trigger.zone);
  fields.read_integer("priority", trigger.priority);
  const auto in_zone = [&](const std::string& text) {
    return parse_instant(text, trigger.zone.empty() ? Zone::local() : Zone::named(trigger.zone));
  };
  fields.read("start", trigger.start, in_zone);
  fields.read("end", trigger.end, in_zone);
  fields.read("misfire", trigger.misfire, parse_misfire_policy);
  fields.read("calendar", trigger.calendar);
  fields.read("jitter", trigger.jitter, parse_duration);
  fields.read("params", trigger.params);
  fields.read("description", trigger.description);
  fields.finish({"meaning", "state", "next_fire_time", "prev_fire_time", "fire_count", "misfire_count",
                 "last_status", "declared", "problem", "change", "next_times"});
  fields.require(!trigger.task.empty(), "task", "given");
  fields.require(!trigger.schedule.empty(), "schedule", "given");
  return trigger;
}

NamedCalendar calendar_from(Fields fields, const Place& place) {
  NamedCalendar calendar;
  fields.read_place(place, calendar.service, calendar.name);
  fields.read("rules", calendar.rules);
  fields.finish();
  fields.require(fields.find("rules") != nullptr, "rules", "given");
  return calendar;
}

template <class Definition>
std::vector<Definition> each(const Value* value, const std::string& path, const Place& place,
                             Definition (*read)(Fields, const Place&)) {
  if (value == nullptr) return {};
  if (!value->is_array() || !place.name.empty()) return {read({*value, path}, place)};
  std::vector<Definition> all;
  for (const Value& item : *value)
    all.push_back(read({item, fmt::format("{}[{}]", path, all.size())}, place));
  return all;
}

}  // namespace

std::vector<Task> read_tasks(std::string_view body, const Place& place) {
  const Value json = parse_body(body);
  return each(&json, "", place, task_from);
}

std::vector<Trigger> read_triggers(std::string_view body, const Place& place) {
  const Value json = parse_body(body);
  return each(&json, "", place, trigger_from);
}

Declaration read_declaration(std::string_view body, const std::string& service) {
  const Value json = parse_body(body);
  Fields fields(json, "");
  const Place place{.service = service, .fixed = true};
  Declaration declaration{.service = service,
                          .tasks = each(fields.find("tasks"), "tasks", place, task_from),
                          .triggers = each(fields.find("triggers"), "triggers", place, trigger_from),
                          .calendars = each(fields.find("calendars"), "calendars", place, calendar_from)};
  fields.finish();
  fields.require(fields.find("tasks") != nullptr, "tasks", "given; an empty array removes them all");
  return declaration;
}

NamedCalendar read_calendar(std::string_view body, const Place& place) {
  return calendar_from({parse_body(body), ""}, place);
}

Trigger read_timing(std::string_view body) {
  const Value json = parse_body(body);
  Fields fields(json, "");
  Trigger timing;
  fields.read("schedule", timing.schedule);
  fields.read("zone", timing.zone);
  fields.finish();
  fields.require(!timing.schedule.empty(), "schedule", "given");
  return timing;
}

Params read_fire_params(std::string_view body) {
  if (trim(body).empty()) return {};
  const Value json = parse_body(body);
  Fields fields(json, "");
  Params params;
  fields.read("params", params);
  fields.finish();
  return params;
}

}  // namespace detent::server
