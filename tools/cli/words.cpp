#include "cli/words.hpp"

#include <detent/error.hpp>

#include <fmt/format.h>

namespace detent::cli {

std::string path_of(std::string_view service, std::string_view name) {
  return service == default_service ? std::string(name) : fmt::format("{}/{}", service, name);
}

std::string path_of(const Run& run) {
  return path_of(run.service, run.trigger.empty() ? run.task : run.trigger);
}

std::string describe(const Target& target) {
  if (target.name.empty()) return target.service.empty() ? "everything" : "service " + target.service;
  return (target.kind == Target::Kind::task ? "task " : "trigger ") + path_of(target.service, target.name);
}

std::string local_time(const std::optional<Instant>& instant, const Zone& zone) {
  return instant ? format_local(std::chrono::floor<std::chrono::seconds>(*instant), zone) : "-";
}

std::string roughly(Duration duration) {
  using namespace std::chrono;
  if (duration >= days(2)) return format_duration(round<hours>(duration));
  if (duration >= hours(1)) return format_duration(round<minutes>(duration));
  if (duration >= seconds(1)) return format_duration(round<seconds>(duration));
  return fmt::format("{}ms", duration.count());
}

std::string relative_time(Instant instant, Instant now) {
  if (std::chrono::abs(instant - now) < std::chrono::seconds(1)) return "now";
  return instant > now ? "in " + roughly(instant - now) : roughly(now - instant) + " ago";
}

std::string schedule_words(const Trigger& trigger, const Zone& shown) {
  try {
    using enum Schedule::Kind;
    const Schedule schedule = Schedule::parse(trigger.schedule);
    std::string words = schedule.describe();
    const bool elapsed = schedule.kind() == interval || schedule.kind() == fixed_delay;
    if (!elapsed && schedule.kind() != after && !trigger.zone.empty() && trigger.zone != shown.name()) {
      words += fmt::format(" ({})", trigger.zone);
    }
    if (!trigger.calendar.empty()) words += ", except " + trigger.calendar;
    return words;
  } catch (const InvalidInput&) {
    return trigger.schedule;
  }
}

std::string job_words(const Task& task) {
  if (!task.class_name.empty()) return "class " + task.class_name;
  if (!task.http.urls.empty())
    return fmt::format("{} {}", task.http.method, fmt::join(task.http.urls, " or "));
  return "$ " + task.command;
}

std::string rule_words(std::string_view rule, const MisfireLimits& limits) {
  const auto is = [&](MisfireRule candidate) { return rule == to_string(candidate); };
  using enum MisfireRule;
  if (is(grace)) return fmt::format("no more than {} late", format_duration(limits.grace));
  if (is(last_fire)) return "there is no later time";
  if (is(short_delay)) return fmt::format("less than {} late", format_duration(limits.short_delay));
  if (is(distant_next))
    return fmt::format("the next time is over {} away", format_duration(limits.distant_next));
  if (is(use_next)) return fmt::format("the next time is within {}", format_duration(limits.distant_next));
  if (is(fire_once) || is(skip) || is(fire_all)) return "the trigger's own policy";
  if (is(ended)) return "its end has passed";
  return {};
}

Table::Cell status_cell(RunStatus status) {
  const Colour colour = is_failure(status)               ? Colour::red
                        : status == RunStatus::succeeded ? Colour::green
                                                         : Colour::yellow;
  return {to_string(status), colour};
}

Table::Cell state_cell(TriggerState state) {
  using enum TriggerState;
  const Colour colour = state == active                           ? Colour::green
                        : state == invalid                        ? Colour::red
                        : state == paused || state == uninstalled ? Colour::yellow
                                                                  : Colour::dim;
  return {to_string(state), colour};
}

}  // namespace detent::cli
