// openapi.json holds the schemas. The routes give the paths, and the tables of fields the options.

#include <detent/text.hpp>
#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "server/call.hpp"
#include "server/embedded.hpp"

namespace detent::server {
namespace {

Json component(const std::string& kind, const std::string& name) {
  return {{"$ref", "#/components/" + kind + "/" + name}};
}

Json operation_of(const Route& route) {
  Json operation;
  operation["summary"] = route.summary;
  std::string id = lower(route.method);
  Json parameters = Json::array();
  for (const auto& segment : split(route.path.substr(1), '/')) {
    const bool is_variable = segment.starts_with('{');
    const std::string name = is_variable ? segment.substr(1, segment.size() - 2) : segment;
    if (is_variable) parameters.push_back(component("parameters", "path_" + name));
    id += "_" + name;
  }
  for (const auto& name : route.query) parameters.push_back(component("parameters", name));
  operation["operationId"] = id;
  operation["parameters"] = parameters;
  if (!route.body.empty()) operation["requestBody"] = component("requestBodies", route.body);
  operation["responses"]["200"]["description"] = "Success";
  operation["responses"]["200"]["content"]["application/json"]["schema"] = component("schemas", route.reply);
  operation["responses"]["default"] = component("responses", "Error");
  return operation;
}

template <class Definition>
Json type_of(const FieldAccess<Definition>& member, bool may_be_null) {
  const auto or_null = [&](const char* type) {
    return may_be_null ? Json::array({type, "null"}) : Json(type);
  };
  switch (member.type) {
    case FieldType::content:
      return Json::object();
    case FieldType::choice:
      return {{"enum", member.choices}};
    case FieldType::flag:
      return {{"type", "boolean"}};
    case FieldType::integer:
      return {{"type", or_null("integer")}, {"minimum", member.least}, {"maximum", member.most}};
    case FieldType::count:
      return {{"oneOf", Json::array({{{"type", "integer"}, {"minimum", 1}}, {{"const", "unlimited"}}})}};
    case FieldType::time:
      return {{"type", or_null("string")}, {"format", "date-time"}};
    case FieldType::pairs:
      return {{"type", "object"}, {"additionalProperties", {{"type", "string"}}}};
    case FieldType::list:
      return {{"type", "array"}, {"items", {{"type", "string"}}}};
    case FieldType::schedule:
    case FieldType::zone:
      return {{"type", "string"}};
    default:
      return {{"type", or_null("string")}};
  }
}

template <class Definition>
void add_fields(Json& schemas, const char* name) {
  for (const Field<Definition>& field : fields<Definition>()) {
    const Json usual = report::field_json(field.member.get(field.defaults()), Zone::utc());
    Json property = type_of(field.member, usual.is_null());
    property["description"] = field.help;
    if (!usual.empty()) property["default"] = usual;
    schemas[field.group == FieldGroup::http ? "HttpCall" : name]["properties"][std::string(field.name)] =
        property;
  }
}

}  // namespace

Json openapi_document(std::span<const Route> routes) {
  Json document = Json::parse(embedded_file("openapi.json").value());
  document["info"]["version"] = DETENT_VERSION;
  add_fields<Task>(document["components"]["schemas"], "Task");
  add_fields<Trigger>(document["components"]["schemas"], "Trigger");
  for (const Route& route : routes)
    document["paths"]["/api/v1" + route.path][lower(route.method)] = operation_of(route);
  return document;
}

}  // namespace detent::server
