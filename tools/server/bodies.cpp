#include "server/bodies.hpp"

#include <fmt/format.h>

#include <detent/error.hpp>
#include <detent/fields.hpp>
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

  const Value* find(std::string_view name) {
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

  void read(std::string_view name, std::string& text) {
    if (const Value* value = find(name)) {
      require(value->is_string(), name, "a string");
      text = *value;
    }
  }

  void read(std::string_view name, Params& params) {
    if (const Value* value = find(name)) {
      require(value->is_object(), name, "an object");
      for (const auto& [key, item] : value->get_ref<const Value::object_t&>()) {
        require(item.is_primitive() && !item.is_null(), fmt::format("{}.{}", name, key), "a string");
        params[key] = item.is_string() ? item.get<std::string>() : item.dump();
      }
    }
  }

  /// The fields of the table that are, or are not, part of an HTTP call.
  template <class Definition>
  void read_table(Definition& definition, bool of_http) {
    for (const Field<Definition>& field : fields<Definition>()) {
      const Value* value = (field.group == FieldGroup::http) == of_http ? find(field.name) : nullptr;
      if (value == nullptr) continue;
      FieldValue given = typed(field.name, field.member.type, *value);
      try {
        const auto* text = std::get_if<std::string>(&given);
        if (text == nullptr) field.member.set(definition, std::move(given));
        if (text != nullptr && !text->empty()) field.member.parse(definition, *text);
      } catch (const InvalidInput& error) {
        const std::string_view cause = error.what();
        throw InvalidInput(cause.starts_with(field.name) ? path(cause)
                                                         : fmt::format("{}: {}", path(field.name), cause));
      }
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
      if (std::ranges::contains(known_, name) || std::ranges::contains(ignored, name)) continue;
      const std::string shown = name.substr(0, limits::name_bytes);
      const std::vector<std::string> candidates(known_.begin(), known_.end());
      throw InvalidInput(fmt::format("there is no field '{}'{}", path(shown), suggestion(shown, candidates)));
    }
  }

 private:
  FieldValue typed(std::string_view name, FieldType type, const Value& value) {
    switch (type) {
      case FieldType::flag:
        require(value.is_boolean(), name, "true or false");
        return value.get<bool>();
      case FieldType::count:
        if (value == "unlimited") return value.get<std::string>();
        [[fallthrough]];
      case FieldType::integer:
        require(value.is_number_integer() && std::abs(value.get<double>()) < 1e9, name,
                "a whole number under a billion");
        return value.get<std::int64_t>();
      case FieldType::pairs: {
        Params pairs;
        read(name, pairs);
        return pairs;
      }
      case FieldType::list:
        require(value.is_array() && std::ranges::all_of(value, &Value::is_string), name,
                "an array of strings");
        return value.get<std::vector<std::string>>();
      default:
        if (type == FieldType::content && !value.is_string()) return value.dump();
        require(value.is_string(), name, "a string");
        return value.get<std::string>();
    }
  }

  const Value& object_;
  std::string path_;
  std::vector<std::string_view> known_;
};

/// `task_url` is called unless the object has its own.
void read_http(Fields fields, const std::string& task_url, Task& task) {
  std::string url;
  fields.read("url", url);
  fields.require(url.empty() || fields.find("urls") == nullptr, "urls", "left out where there is a url");
  fields.read_table(task, true);
  if (url.empty()) url = task_url;
  if (task.http.urls.empty() && !url.empty()) task.http.urls = {url};
  fields.finish();
  fields.require(!task.http.urls.empty(), "url", "given, or else urls");
}

Task task_from(Fields fields, const Place& place) {
  Task task;
  fields.read_place(place, task.service, task.name);
  fields.read_table(task, false);
  std::string url;
  fields.read("url", url);
  if (const Value* http = fields.find("http")) {
    read_http({*http, fields.path("http")}, url, task);
  } else if (!url.empty()) {
    task.http.urls = {url};
  }
  fields.require(url.empty() || url == task.http.urls.front(), "url", "the first of http.urls, or left out");
  fields.finish({"paused", "retiring", "declared", "problem", "change"});
  return task;
}

Trigger trigger_from(Fields fields, const Place& place) {
  Trigger trigger;
  fields.read_place(place, trigger.service, trigger.name);
  fields.read("task", trigger.task);
  fields.read_table(trigger, false);
  fields.finish({"meaning", "state", "next_fire_time", "held_time", "prev_fire_time", "fire_count",
                 "misfire_count", "last_status", "declared", "problem", "change", "next_times"});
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
