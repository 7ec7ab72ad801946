#pragma once

#include <span>

#include "report/json.hpp"
#include "server/health.hpp"
#include "server/message.hpp"
#include "server/tokens.hpp"

namespace detent::server {

using report::Json;

/// One request to the API from a known token, as its handler sees it. Readers throw InvalidInput.
struct Call {
  Control control;  ///< Credits changes to the token.
  const Health& health;
  Grant grant;
  bool commands_allowed = false;
  Params path;  ///< The values of the route's `{variables}`.
  Params query;
  std::string_view body;
  std::stop_token stop;

  /// Throws Refusal if the answer is no longer wanted. Long work calls it between its steps.
  void stop_if_asked() const;

  /// These give a query parameter. An empty one counts as absent.
  std::string text(std::string_view name) const;
  std::vector<std::string> list(std::string_view name) const;
  bool flag(std::string_view name) const;
  std::optional<std::int64_t> number(std::string_view name) const;
  /// From 1 to 1,000.
  std::int64_t amount(std::string_view name, std::int64_t otherwise) const;
  std::optional<Instant> instant(std::string_view name) const;
  /// `from` and `to`, which must both be there.
  std::pair<Instant, Instant> period() const;
  /// The `zone` parameter, or UTC.
  Zone zone() const;

  /// The service that the path or the query names, or else the token's own. Empty means all.
  std::string service() const;
  /// Only a token for all services reaches the empty one.
  bool reaches(std::string_view service) const { return grant.service.empty() || grant.service == service; }
  /// Throws Refusal.
  void require_reach(std::string_view service) const;
};

/// An operation of the API. The router and the OpenAPI document are both made from these.
struct Route {
  std::string method;
  std::string path;  ///< Under `/api/v1`.
  std::string summary;
  Json (*handle)(const Call&) = nullptr;
  std::string reply;               ///< The name of its schema in openapi.json.
  std::vector<std::string> query;  ///< The parameters that it takes, as named in openapi.json.
  std::string body;                ///< The name of its request body in openapi.json, if it takes one.
  Lane lane = method == "GET" ? Lane::query : Lane::change;
};

std::vector<Route> query_routes();
std::vector<Route> change_routes();
std::vector<Route> file_routes();

Json openapi_document(std::span<const Route> routes);

/// The trigger or task that the path names.
template <Target::Kind kind>
Target named(const Call& call) {
  return {call.service(), call.path.at("name"), kind};
}

/// The trigger, task or service that the query names.
Target filter_of(const Call& call);

/// Throws NotFound.
TriggerInfo one_trigger(const Call& call, const Target& target);
/// Every attempt of the run that the path names, newest first. Throws NotFound.
std::vector<Run> attempts_of(const Call& call, bool with_output);

/// The pieces as copies, which outlive `text` and may be changed.
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace detent::server
