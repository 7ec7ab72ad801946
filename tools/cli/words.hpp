#pragma once

#include "cli/terminal.hpp"

#include <detent/records.hpp>
#include <detent/text.hpp>

// How records read to a person.

namespace detent::cli {

/// `service/name`, or the name alone in the default service.
std::string path_of(std::string_view service, std::string_view name);
/// Of its trigger, or of its task if it was fired by hand.
std::string path_of(const Run& run);
/// `trigger billing/nightly`, `service billing`, `everything`. A name must have been resolved.
std::string describe(const Target& target);

/// With its weekday and to the second, or `-`.
std::string local_time(const std::optional<Instant>& instant, const Zone& zone);
/// Without the detail that a long duration does not need: `250ms`, `12s`, `3h5m`.
std::string roughly(Duration duration);
/// `in 5m`, `3h ago`.
std::string relative_time(Instant instant, Instant now);

/// In plain words, with the trigger's zone if that matters and is not `shown`.
std::string schedule_words(const Trigger& trigger, const Zone& shown);
/// What it runs: `class billing.Report`, `$ ./backup.sh`, `POST http://...`.
std::string job_words(const Task& task);
/// Why a rule applied: `less than 2m late`. Empty for one that is not a misfire rule.
std::string rule_words(std::string_view rule, const MisfireLimits& limits);

Table::Cell status_cell(RunStatus status);
Table::Cell state_cell(TriggerState state);

}  // namespace detent::cli
