#include "server/server.hpp"

#include <fmt/format.h>

#include <charconv>
#include <detent/text.hpp>
#include <nlohmann/json.hpp>

#include "server/call.hpp"
#include "server/embedded.hpp"
#include "server/transport.hpp"

namespace detent::server {
namespace {

constexpr std::string_view api_prefix = "/api/v1/";

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const char* digits = text.data() + i + 1;
      if (i + 2 >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2 ||
          byte == 0) {
        throw InvalidInput("the URL has a bad % escape");
      }
      i += 2;
    }
    result += static_cast<char>(byte);
  }
  return result;
}

Params parse_query(std::string text, const Route& route) {
  std::ranges::replace(text, '+', ' ');
  Params query;
  for (const std::string_view field : split(text, '&')) {
    if (field.empty()) continue;
    const auto equals = std::min(field.find('='), field.size());
    const std::string name = percent_decoded(field.substr(0, equals));
    if (std::ranges::count(route.query, name) == 0) {
      throw InvalidInput(
          fmt::format("there is no parameter '{}' here{}", name, suggestion(name, route.query)));
    }
    if (!query.emplace(name, percent_decoded(field.substr(std::min(equals + 1, field.size())))).second) {
      throw InvalidInput(
          fmt::format("the parameter '{}' is given twice; a list is separated by commas", name));
    }
  }
  return query;
}

/// The values of the route's variables, if the path is its own.
std::optional<Params> match(const Route& route, const std::vector<std::string>& segments) {
  const auto pattern = split(std::string_view(route.path).substr(1), '/');
  if (pattern.size() != segments.size()) return std::nullopt;
  Params variables;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{') && !segments[i].empty()) {
      variables[pattern[i].substr(1, pattern[i].size() - 2)] = percent_decoded(segments[i]);
    } else if (pattern[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return variables;
}

/// The console's files hold no data: until it has a token, it is the sign-in page.
std::optional<Response> console_file(std::string_view path) {
  const std::string name = path == "/" ? "console/index.html" : std::string(path.substr(1));
  const auto text = name.starts_with("console/") ? embedded_file(name) : std::nullopt;
  if (!text) return std::nullopt;
  const char* type = name.ends_with(".js")    ? "text/javascript"
                     : name.ends_with(".css") ? "text/css"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/html";
  return Response{
      .type = fmt::format("{}; charset=utf-8", type),
      .body = std::string(*text),
      .headers = {{"Content-Security-Policy",
                   "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                   "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                   "require-trusted-types-for 'script'"},
                  {"Referrer-Policy", "no-referrer"}}};
}

Response with_header(Response response, std::string name, std::string value) {
  response.headers.emplace_back(std::move(name), std::move(value));
  return response;
}

Response response_to(const std::exception& error) {
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  const int status = refusal != nullptr                                     ? refusal->status()
                     : dynamic_cast<const NotFound*>(&error) != nullptr     ? 404
                     : dynamic_cast<const Conflict*>(&error) != nullptr     ? 409
                     : dynamic_cast<const InvalidInput*>(&error) != nullptr ? 400
                     : dynamic_cast<const StoreError*>(&error) != nullptr   ? 503
                                                                            : 500;
  return error_response(status, error.what());
}

std::vector<Route> all_routes() {
  std::vector<Route> routes = query_routes();
  routes.append_range(change_routes());
  routes.append_range(file_routes());
  return routes;
}

}  // namespace

Response error_response(int status, std::string_view message) {
  return {.status = status, .body = report::dump({{"error", message}}) + '\n'};
}

void check(const Settings& settings) {
  check_address(settings.listen);
  const Tokens tokens(settings.token, settings.more_tokens, settings.log);
}

class Server::Router {
 public:
  Router(Scheduler& scheduler, const Settings& settings)
      : token(settings.token.empty() ? stored_token(settings.token_file) : settings.token),
        control_(scheduler),
        commands_allowed_(settings.allow_commands),
        tokens_(token, settings.more_tokens, settings.log),
        health_(scheduler, settings.max_overdue),
        transport_(settings.listen, [this](const Request& request) -> std::variant<Response, Work> {
          try {
            return answer(request);
          } catch (const std::exception& error) {
            return response_to(error);
          }
        }) {}

  Transport& transport() { return transport_; }

  const std::string token;

 private:
  std::variant<Response, Work> answer(const Request& request) {
    if (!request.target.starts_with('/')) throw InvalidInput("the request's path must start with /");
    const auto mark = std::min(request.target.find('?'), request.target.size());
    const std::string path = request.target.substr(0, mark);
    const bool is_get = request.method == "GET";
    if (is_get && path == "/healthz") return health_check();
    if (const auto file = console_file(path); file && is_get) return *file;

    const auto grant = authenticate(request.authorization);
    if (!grant) {
      return with_header(
          error_response(401, "send a valid token in the header 'Authorization: Bearer TOKEN'"),
          "WWW-Authenticate", "Bearer");
    }
    Call call{control_.as("token " + grant->name), health_, *grant, commands_allowed_};
    if (is_get && path == "/metrics") {
      call.require_reach("");
      return Response{.type = "text/plain; version=0.0.4; charset=utf-8", .body = health_.metrics()};
    }
    if (is_get && path == "/api/v1/openapi.json") return Response{.body = openapi_};

    const auto segments = split(path.starts_with(api_prefix) ? path.substr(api_prefix.size()) : "", '/');
    std::vector<std::string_view> allowed;
    for (const Route& route : routes_) {
      auto variables = match(route, segments);
      if (!variables) continue;
      allowed.push_back(route.method);
      if (route.method != request.method) continue;
      call.path = std::move(*variables);
      call.query = parse_query(request.target.substr(std::min(mark + 1, request.target.size())), route);
      return work_for(route, std::move(call));
    }
    if (allowed.empty())
      throw NotFound("there is nothing at this path; /api/v1/openapi.json lists what there is");
    const std::string methods = fmt::to_string(fmt::join(allowed, ", "));
    return with_header(error_response(405, "this path takes " + methods), "Allow", methods);
  }

  static Work work_for(const Route& route, Call call) {
    if (route.lane == Lane::change && !call.grant.writes) {
      throw Refusal(403, fmt::format("the token '{}' is read-only", call.grant.name));
    }
    return {route.lane,
            [&route, call = std::move(call)](const std::string& body, std::stop_token stop) mutable {
              try {
                call.body = body;
                call.stop = std::move(stop);
                call.stop_if_asked();
                return Response{.body = report::dump(route.handle(call)) + '\n'};
              } catch (const NotFound& error) {
                // The nearest name may be another service's.
                const std::string_view message = error.what();
                return error_response(404, call.grant.service.empty()
                                               ? message
                                               : message.substr(0, message.find("; did you mean")));
              } catch (const std::exception& error) {
                return response_to(error);
              }
            }};
  }

  /// Only this header counts. A browser adds it to no request by itself, so another site cannot borrow it.
  std::optional<Grant> authenticate(std::string_view header) {
    constexpr std::string_view scheme = "bearer ";
    if (lower(header.substr(0, scheme.size())) != scheme) return std::nullopt;
    return tokens_.find(trim(header.substr(scheme.size())));
  }

  Response health_check() const {
    const auto problems = health_.problems();
    return {.status = problems.empty() ? 200 : 503,
            .body = report::dump({{"status", problems.empty() ? "ok" : "failing"}, {"problems", problems}}) +
                    '\n'};
  }

  const Control control_;
  const bool commands_allowed_;
  const std::vector<Route> routes_ = all_routes();
  const std::string openapi_ = report::dump(openapi_document(routes_));
  Tokens tokens_;
  const Health health_;
  Transport transport_;  ///< Last, because its threads use the rest.
};

Server::Server(Scheduler& scheduler, const Settings& settings)
    : router_(std::make_unique<Router>(scheduler, settings)) {
  if (router_->transport().is_loopback()) return;
  settings.log(LogLevel::warning, "the API is open to the network without TLS; put a proxy in front of it");
}

Server::~Server() = default;

bool Server::close(Duration patience) { return router_->transport().close(patience); }

std::string Server::url() const { return router_->transport().url(); }

std::string Server::sign_in_link() const { return url() + "/#token=" + router_->token; }

}  // namespace detent::server
