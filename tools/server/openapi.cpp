// openapi.json holds the schemas, and the routes give the paths.

#include <detent/text.hpp>
#include <nlohmann/json.hpp>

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

}  // namespace

Json openapi_document(std::span<const Route> routes) {
  Json document = Json::parse(embedded_file("openapi.json").value());
  document["info"]["version"] = DETENT_VERSION;
  for (const Route& route : routes)
    document["paths"]["/api/v1" + route.path][lower(route.method)] = operation_of(route);
  return document;
}

}  // namespace detent::server
