#pragma once

#include <detent/definitions.hpp>

// Readers of request bodies. A definition has the fields that it is reported with; those that only report,
// such as `state`, are ignored. Each throws InvalidInput, naming the field.

namespace detent::server {

/// Where a definition goes if it does not say. A `fixed` place is the path's, and it must not say otherwise.
struct Place {
  std::string service;
  std::string name;
  bool fixed = false;
};

/// These take one definition or an array.
std::vector<Task> read_tasks(std::string_view body, const Place& place);
std::vector<Trigger> read_triggers(std::string_view body, const Place& place);

Declaration read_declaration(std::string_view body, const std::string& service);
NamedCalendar read_calendar(std::string_view body, const Place& place);
/// `schedule` and `zone` alone.
Trigger read_timing(std::string_view body);
/// `{"params": {...}}`, or no body at all.
Params read_fire_params(std::string_view body);

}  // namespace detent::server
