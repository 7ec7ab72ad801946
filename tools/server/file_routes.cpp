// The routes that take a file as the request's body. They touch no store and run no job.

#include <fmt/format.h>

#include <detent/tasks_file.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "import/import.hpp"
#include "server/call.hpp"

namespace detent::server {
namespace {

/// Reads the body as a tasks.xml. Errors say `body:line: cause`.
Declaration declaration_in(const Call& call) {
  std::istringstream text{std::string(call.body)};
  try {
    // A relative name would need the server's working folder, which may have been removed.
    return read_tasks_file(text, "/body");
  } catch (const InvalidInput& error) {
    auto lines = split(error.what(), '\n');
    for (auto& line : lines) {
      if (line.starts_with("/body:")) line.erase(0, 1);
    }
    throw InvalidInput(fmt::to_string(fmt::join(lines, "\n")));
  }
}

Json check_file(const Call& call) {
  const Declaration declaration = declaration_in(call);
  return {{"service", declaration.service},
          {"tasks", declaration.tasks.size()},
          {"triggers", declaration.triggers.size()},
          {"calendars", declaration.calendars.size()}};
}

Json simulate(const Call& call) {
  const auto [from, to] = call.period();
  const Instant down = std::clamp(call.instant("down_from").value_or(to), from, to);
  const Instant up = call.instant("down_to").value_or(to);
  if (up < down) throw InvalidInput("an outage needs a down_from that is before its down_to");
  const auto limit = static_cast<std::size_t>(call.amount("limit", 100));
  const Zone zone = call.zone();

  Json items = Json::array();
  bool complete = true;
  const auto clock = std::make_shared<ManualClock>(from);
  Scheduler scheduler(":memory:", {.threads = 1, .clock = clock, .dry_run = true});
  scheduler.listen({.finished = [&](const Run& run) {
    complete = items.size() < limit;
    if (!complete) return;
    items.push_back({{"time", format_instant(clock->now(), zone)},
                     {"trigger", run.trigger},
                     {"task", run.task},
                     {"action", run.status == RunStatus::skipped ? "skip" : "run"},
                     {"rule", run.rule.empty() ? to_string(MisfireRule::grace) : run.rule},
                     {"scheduled_time", format_instant(run.scheduled_time, zone)},
                     {"missed", run.missed}});
  }});
  scheduler.load(declaration_in(call));

  // One due time at a step, so that the limit bounds the work too.
  const auto run_before = [&](Instant end) {
    for (Instant time = clock->now(); complete && time < end;) {
      scheduler.run_until(time);
      const auto soonest = scheduler.triggers({.soonest_first = true, .limit = 1});
      time = std::max(soonest.empty() ? end : soonest[0].next_fire_time.value_or(end), time + Duration(1));
    }
  };
  run_before(down);
  scheduler.shutdown();
  clock->advance(up - clock->now());
  run_before(to);
  return {{"items", items}, {"complete", complete}};
}

Json import_file(const Call& call) {
  std::istringstream source{std::string(call.body)};
  const auto result =
      import::convert(source, "body", {.system = call.flag("system"), .service = call.service()});
  return {{"xml", result.xml}, {"notes", result.notes}};
}

}  // namespace

std::vector<Route> file_routes() {
  return {
      {"POST", "/check", "Check a tasks.xml", check_file, "Checked", {}, "TasksFile", Lane::file},
      {"POST",
       "/simulate",
       "What a tasks.xml would do over a period",
       simulate,
       "Simulation",
       {"from", "to", "down_from", "down_to", "limit", "zone"},
       "TasksFile",
       Lane::file},
      {"POST",
       "/import",
       "Make a tasks.xml from a crontab or Quartz's XML",
       import_file,
       "Imported",
       {"system", "service"},
       "ForeignFile",
       Lane::file},
  };
}

}  // namespace detent::server
