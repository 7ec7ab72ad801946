#pragma once

#include <iosfwd>

#include "plan.hpp"

namespace detent::import {

/// Which Quartz a file was written for.
enum class Quartz { java, dotnet };

/// Reads job-scheduling-data, as Quartz or Quartz.NET writes it.
void read_quartz(std::istream& input, Plan& plan);

/// The timer for a `<simple>`, `<cron>` or `<calendar-interval>`, but for its name, task and parameters.
/// Nothing, if it would never fire. `replaced_at_start` says that Quartz makes the trigger anew each time the
/// application starts. Throws InvalidInput.
std::optional<Timer> read_quartz_trigger(const xml::Node& trigger, Quartz quartz, bool replaced_at_start,
                                         Plan& plan);

/// Gives the schedule of a `<cron-expression>` to a timer that has its zone and start, unless it never fires.
/// Throws InvalidInput.
void read_quartz_cron(const xml::Node& expression, Quartz quartz, Timer& timer, Plan& plan);

/// Detent's name for a `<time-zone>`, which may be Java's or Windows's. Throws InvalidInput.
std::string read_quartz_zone(const xml::Node& name, Quartz quartz, Plan& plan);

}  // namespace detent::import
