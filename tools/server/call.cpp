#include "server/call.hpp"

#include <fmt/format.h>

#include <detent/text.hpp>

namespace detent::server {

std::vector<std::string> split(std::string_view text, char separator) {
  const auto pieces = detent::split(text, {&separator, 1});
  return {pieces.begin(), pieces.end()};
}

void Call::stop_if_asked() const {
  if (!stop.stop_requested()) return;
  throw Refusal(
      503, fmt::format("the request took over {} s, or its connection was closed", work_time_limit.count()));
}

std::string Call::text(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

std::vector<std::string> Call::list(std::string_view name) const {
  return text(name).empty() ? std::vector<std::string>() : split(text(name), ',');
}

bool Call::flag(std::string_view name) const {
  const std::string value = lower(text(name));
  if (value == "true" || value == "1") return true;
  if (value == "false" || value == "0" || !query.contains(name)) return false;
  throw InvalidInput(fmt::format("{} must be true or false", name));
}

std::optional<std::int64_t> Call::number(std::string_view name) const {
  if (text(name).empty()) return std::nullopt;
  const auto value = to_integer(text(name));
  if (!value || *value < 0)
    throw InvalidInput(fmt::format("{}: '{}' is not a whole number", name, text(name)));
  return value;
}

std::int64_t Call::amount(std::string_view name, std::int64_t otherwise) const {
  const std::int64_t value = number(name).value_or(otherwise);
  if (value < 1 || value > 1000) throw InvalidInput(fmt::format("{} must be from 1 to 1000", name));
  return value;
}

std::optional<Instant> Call::instant(std::string_view name) const {
  if (text(name).empty()) return std::nullopt;
  const Zone in = zone();
  try {
    return parse_time(text(name), in, control.now());
  } catch (const InvalidInput& error) {
    const bool lost_plus = text(name).contains(' ');
    throw InvalidInput(fmt::format("{}: {}{}", name, error.what(), lost_plus ? " (in a URL, + is %2B)" : ""));
  }
}

std::pair<Instant, Instant> Call::period() const {
  const auto from = instant("from");
  const auto to = instant("to");
  if (!from || !to || *from >= *to)
    throw InvalidInput("give the parameters from and to, with from the earlier");
  return {*from, *to};
}

Zone Call::zone() const { return text("zone").empty() ? Zone::utc() : Zone::named(text("zone")); }

std::string Call::service() const {
  std::string name = path.contains("service") ? path.at("service") : text("service");
  if (name.empty()) return grant.service;
  require_reach(name);
  return name;
}

void Call::require_reach(std::string_view service) const {
  if (reaches(service)) return;
  throw Refusal(403, fmt::format("the token '{}' is only for the service '{}'", grant.name, grant.service));
}

Target filter_of(const Call& call) {
  if (!call.text("trigger").empty()) return {call.service(), call.text("trigger"), Target::Kind::trigger};
  if (!call.text("task").empty()) return {call.service(), call.text("task"), Target::Kind::task};
  return Target::whole_service(call.service());
}

TriggerInfo one_trigger(const Call& call, const Target& target) {
  const auto found = call.control.triggers({.target = call.control.resolve(target)});
  if (found.empty()) throw NotFound("there is no trigger '" + target.name + "'");
  return found.front();
}

std::vector<Run> attempts_of(const Call& call, bool with_output) {
  const auto id = to_integer(call.path.at("id"));
  std::vector<Run> attempts;
  if (id) attempts = call.control.runs({.id = id, .with_output = with_output});
  if (attempts.empty()) throw NotFound(fmt::format("there is no run {}", call.path.at("id")));
  call.require_reach(attempts.front().service);
  return attempts;
}

}  // namespace detent::server
