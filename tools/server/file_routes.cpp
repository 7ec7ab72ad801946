// The routes that take a file as the request's body. They touch no store and run no job. Each reads its
// parameters, and leaves the file to a copy of the program.

#include <fmt/format.h>

#include <detent/tasks_file.hpp>
#include <nlohmann/json.hpp>

#include "import/import.hpp"
#include "server/apart.hpp"
#include "server/server.hpp"

namespace detent::server {
namespace {

/// Reads the body as a tasks.xml. Errors say `body:line: cause`.
Declaration declaration_in(std::istream& body) {
  try {
    // A relative name would need the server's working folder, which may have been removed.
    return read_tasks_file(body, "/body");
  } catch (const InvalidInput& error) {
    auto lines = split(error.what(), '\n');
    for (auto& line : lines) {
      if (line.starts_with("/body:")) line.erase(0, 1);
    }
    throw InvalidInput(fmt::to_string(fmt::join(lines, "\n")));
  }
}

Json checked_file(std::istream& body) {
  const Declaration declaration = declaration_in(body);
  return {{"service", declaration.service},
          {"tasks", declaration.tasks.size()},
          {"triggers", declaration.triggers.size()},
          {"calendars", declaration.calendars.size()}};
}

Json simulation(const Json& arguments, std::istream& body) {
  const auto instant = [&](const char* name) {
    return Instant(Duration(arguments.at(name).get<Duration::rep>()));
  };
  const Instant from = instant("from");
  const Instant to = instant("to");
  const Instant down = instant("down");
  const Instant up = instant("up");
  const auto limit = arguments.at("limit").get<std::size_t>();
  const Zone zone = Zone::named(arguments.at("zone").get<std::string>());

  Json items = Json::array();
  bool complete = true;
  const auto clock = std::make_shared<ManualClock>(from);
  Scheduler scheduler(":memory:", {.threads = 1, .clock = clock, .dry_run = true});
  scheduler.listen({.finished = [&](const Run& run) {
    complete = items.size() < limit;
    if (!complete) return scheduler.stop();  // Followers may go on for ever at one instant.
    items.push_back({{"time", format_instant(clock->now(), zone)},
                     {"trigger", run.trigger},
                     {"task", run.task},
                     {"action", run.status == RunStatus::skipped ? "skip" : "run"},
                     {"rule", run.rule.empty() ? to_string(MisfireRule::grace) : run.rule},
                     {"scheduled_time", format_instant(run.scheduled_time, zone)},
                     {"missed", run.missed}});
  }});
  scheduler.load(declaration_in(body));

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

Json imported_file(const Json& arguments, std::istream& body) {
  auto result =
      import::convert(body, "body", {.system = arguments.at("system"), .service = arguments.at("service")});
  return {{"xml", std::move(result.xml)}, {"notes", std::move(result.notes)}};
}

Json work_on_file(const Json& arguments, std::istream& body) {
  if (arguments.at("work") == "simulate") return simulation(arguments, body);
  if (arguments.at("work") == "import") return imported_file(arguments, body);
  return checked_file(body);
}

Json check_file(const Call& call) { return work_apart(call, {{"work", "check"}}); }

Json simulate(const Call& call) {
  const auto [from, to] = call.period();
  const Instant down = std::clamp(call.instant("down_from").value_or(to), from, to);
  const Instant up = call.instant("down_to").value_or(to);
  if (up < down) throw InvalidInput("an outage needs a down_from that is before its down_to");
  const auto number = [](Instant instant) { return instant.time_since_epoch().count(); };
  return work_apart(call, {{"work", "simulate"},
                           {"from", number(from)},
                           {"to", number(to)},
                           {"down", number(down)},
                           {"up", number(up)},
                           {"limit", call.amount("limit", 100)},
                           {"zone", call.zone().name()}});
}

Json import_file(const Call& call) {
  return work_apart(call, {{"work", "import"}, {"system", call.flag("system")}, {"service", call.service()}});
}

}  // namespace

void work_on_file_if_asked(std::span<char*> command_line) { work_if_apart(command_line, work_on_file); }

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
