#pragma once

#include <iosfwd>

#include "plan.hpp"

namespace detent::import {

/// Reads job-scheduling-data, as Quartz or Quartz.NET writes it.
void read_quartz(std::istream& input, Plan& plan);

/// The timer for a `<simple>`, `<cron>` or `<calendar-interval>`, but for its name, task and parameters.
/// Nothing, if it would never fire. `replaced_at_start` says that Quartz makes the trigger anew each time the
/// application starts. Throws InvalidInput.
std::optional<Timer> read_quartz_trigger(const xml::Node& trigger, bool replaced_at_start, Plan& plan);

/// Detent's name for a zone as Java or Windows names it, if it is known.
std::optional<std::string> quartz_zone(std::string_view name);

}  // namespace detent::import
