// The operations that read the store.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/upcoming.hpp"
#include "server/page.hpp"
#include "server/view.hpp"

namespace detent::server {
namespace {

using Kind = Target::Kind;
using report::to_json;

constexpr std::int64_t default_page = 100;
constexpr std::size_t timeline_lanes = 12;
constexpr std::int64_t timeline_marks = 120;

Json page_of(Json items, std::optional<std::int64_t> next = std::nullopt) {
  Json page;
  page["items"] = std::move(items);
  page["next"] = next ? Json(*next) : Json();
  return page;
}

/// Leaves `query` at the page's end. A run that ended before `from` is null.
Page page_of_runs(const Call& call, View& view, RunQuery& query, const PageSize& size,
                  Instant from = Instant::min()) {
  const auto read = [&](std::int64_t count) {
    query.limit = count;
    return call.control.runs(query);
  };
  return read_page(call, size, read, [&](Run run) {
    (query.after ? query.after : query.before) = run.cursor;
    return run.finished_time && *run.finished_time < from ? Json() : view.of(std::move(run));
  });
}

std::vector<Instant> coming_times(const Call& call, const TriggerInfo& info, std::size_t count) {
  try {
    const auto calendars = info.trigger.calendar.empty() ? std::vector<NamedCalendar>()
                                                         : call.control.calendars(info.trigger.service);
    auto times = report::next_times(info, calendars, count, call.stop);
    call.stop_if_asked();
    return times;
  } catch (const InvalidInput&) {
    return {};  // The trigger's `problem` says why.
  }
}

Json list_triggers(const Call& call) {
  TriggerQuery query{.target = filter_of(call),
                     .search = call.text("search"),
                     .troubled = call.flag("troubled"),
                     .soonest_first = call.flag("soonest"),
                     .after = call.number("after").value_or(0)};
  if (query.soonest_first && query.after != 0)
    throw InvalidInput("soonest gives one page, so it takes no after");
  for (const auto& state : call.list("state")) query.states.push_back(parse_trigger_state(state));
  View view(call);
  Page page = read_page(
      call, {.limit = call.amount("limit", default_page), .has_cursor = !query.soonest_first},
      [&](std::int64_t count) {
        query.limit = count;
        return call.control.triggers(query);
      },
      [&](TriggerInfo info) {
        query.after = info.cursor;
        return view.of(std::move(info));
      });
  return page_of(std::move(page.items),
                 page.has_more && !query.soonest_first ? std::optional(query.after) : std::nullopt);
}

Json get_trigger(const Call& call) {
  const TriggerInfo info = one_trigger(call, named<Kind::trigger>(call));
  View view(call);
  Json json = view.of(info);
  json["next_times"] = view.of_each(coming_times(call, info, call.amount("count", 5)));
  return json;
}

Json list_tasks(const Call& call) {
  std::int64_t done = call.number("after").value_or(0);
  View view(call);
  Page page = read_page(
      call, {.limit = call.amount("limit", default_page)},
      [&](std::int64_t count) {
        return call.control.tasks(Target::whole_service(call.service()), done, count);
      },
      [&](TaskInfo info) {
        ++done;
        return view.of(std::move(info));
      });
  return page_of(std::move(page.items), page.has_more ? std::optional(done) : std::nullopt);
}

Json get_task(const Call& call) {
  auto found = call.control.tasks(call.control.resolve(named<Kind::task>(call)));
  if (found.empty()) throw NotFound("there is no task '" + call.path.at("name") + "'");
  return View(call).of(std::move(found[0]));
}

template <Kind kind>
Json explain(const Call& call) {
  return View(call).why(named<kind>(call));
}

Json list_missing(const Call& call) {
  const auto [from, to] = call.period();
  auto times = call.control.missing_times(named<Kind::trigger>(call), from, to,
                                          {call.flag("failed"), call.flag("again")});
  const auto count = std::ssize(times);
  times.resize(std::min(count, call.amount("limit", default_page)));
  return {{"count", count}, {"times", View(call).of_each(times)}};
}

Json list_runs(const Call& call) {
  RunQuery query{.target = filter_of(call),
                 .since = call.instant("since"),
                 .until = call.instant("until"),
                 .before = call.number("before"),
                 .after = call.number("after"),
                 .last_attempts = call.flag("last_attempt")};
  for (const auto& status : call.list("status")) query.statuses.push_back(parse_run_status(status));
  View view(call);
  Page page = page_of_runs(call, view, query, {call.amount("limit", default_page)});
  return page_of(std::move(page.items), query.after     ? query.after
                                        : page.has_more ? query.before
                                                        : std::nullopt);
}

Json list_holds(const Call& call) {
  return {{"holds", View(call).of_each(call.control.holds(filter_of(call)))}};
}

Json get_run(const Call& call) {
  auto attempts = attempts_of(call, true);
  View view(call);
  Json json = view.of(std::move(attempts.front()));
  attempts.erase(attempts.begin());
  json["earlier_attempts"] = view.of_each(attempts);
  return json;
}

Json list_services(const Call& call) {
  auto services = call.control.services();
  const std::string only = call.service();
  std::erase_if(services, [&](const ServiceInfo& service) { return !only.empty() && service.name != only; });
  return page_of(View(call).of_each(services));
}

Json list_calendars(const Call& call) {
  return page_of(View(call).of_each(call.control.calendars(call.service())));
}

Json list_nodes(const Call& call) { return page_of(View(call).of_each(call.control.nodes())); }

Json preview(const Call& call) {
  if (call.text("schedule").empty()) throw InvalidInput("give the parameter schedule");
  const Schedule schedule = Schedule::parse(call.text("schedule"));
  const Instant from = call.instant("from").value_or(call.control.now());
  const std::int64_t count = call.amount("count", 5);
  Trigger trigger;
  if (!call.text("trigger").empty()) trigger = one_trigger(call, filter_of(call)).trigger;
  trigger.schedule = call.text("schedule");
  if (!call.text("zone").empty()) trigger.zone = call.text("zone");
  const Zone zone = trigger.zone.empty() ? Zone::local() : Zone::named(trigger.zone);
  const auto times =
      trigger.name.empty()
          ? report::next_times(schedule, zone, from, count)
          : report::first_times(trigger, call.control.calendars(trigger.service), from, count, call.stop);
  call.stop_if_asked();
  Json texts = Json::array();
  for (const Instant time : times) texts.push_back(to_json(time, zone));
  return {{"meaning", schedule.describe()}, {"zone", zone.name()}, {"times", texts}};
}

/// The triggers most worth watching, in order of name: some in trouble, some that ran last, and the soonest.
std::map<std::pair<std::string, std::string>, TriggerInfo> notable_triggers(const Call& call) {
  const Target all = Target::whole_service(call.service());
  std::map<std::pair<std::string, std::string>, TriggerInfo> chosen;
  const auto choose = [&](const TriggerQuery& query) {
    for (TriggerInfo& info : call.control.triggers(query)) {
      if (chosen.size() < timeline_lanes) chosen[{info.trigger.service, info.trigger.name}] = info;
    }
  };
  choose({.target = all, .troubled = true, .limit = timeline_lanes / 3});
  for (const Run& run : call.control.runs({.target = all, .limit = timeline_lanes / 3})) {
    try {
      if (!run.trigger.empty()) choose({.target = {run.service, run.trigger, Kind::trigger}});
    } catch (const NotFound&) {
      continue;  // History outlives its trigger.
    }
  }
  choose({.target = all, .soonest_first = true, .limit = timeline_lanes});
  return chosen;
}

Json timeline(const Call& call) {
  const auto period = call.period();
  View view(call);
  Json lanes = Json::array();
  for (const auto& [key, info] : notable_triggers(call)) {
    RunQuery query{.target = {key.first, key.second, Kind::trigger}};
    Page runs = page_of_runs(call, view, query, {timeline_marks, page_bytes / timeline_lanes}, period.first);
    const bool has_earlier = std::erase(runs.items.get_ref<Json::array_t&>(), Json()) > 0;
    auto times = coming_times(call, info, timeline_marks);
    times.erase(std::ranges::lower_bound(times, period.second), times.end());
    lanes.push_back({{"trigger", view.of(info)},
                     {"runs", std::move(runs.items)},
                     {"more_runs", runs.has_more && !has_earlier},
                     {"times", view.of_each(times)},
                     {"more_times", std::ssize(times) == timeline_marks}});
  }
  return page_of(std::move(lanes));
}

Json get_status(const Call& call) {
  const Status status = call.health.status();
  return {{"version", DETENT_VERSION},
          {"time", to_json(call.control.now(), call.zone())},
          {"problems", call.health.problems()},
          {"store_error", status.store_error.empty() ? Json() : Json(status.store_error)},
          {"oldest_overdue", format_duration(status.oldest_overdue)},
          {"threads", status.threads},
          {"busy_threads", status.busy_threads},
          {"running", status.running},
          {"scheduled", status.scheduled},
          {"commands_allowed", call.commands_allowed},
          {"token",
           {{"name", call.grant.name},
            {"writes", call.grant.writes},
            {"service", call.grant.service.empty() ? Json() : Json(call.grant.service)}}}};
}

}  // namespace

std::vector<Route> query_routes() {
  return {
      {"GET",
       "/triggers",
       "List triggers, oldest first",
       list_triggers,
       "TriggerPage",
       {"service", "task", "state", "search", "troubled", "soonest", "after", "limit", "zone"}},
      {"GET",
       "/triggers/{service}/{name}",
       "A trigger, with its next times",
       get_trigger,
       "Trigger",
       {"count", "zone"}},
      {"GET",
       "/triggers/{service}/{name}/why",
       "Why it did or did not run",
       explain<Kind::trigger>,
       "Explanation",
       {"zone"}},
      {"GET",
       "/triggers/{service}/{name}/missing",
       "The times that a backfill would run",
       list_missing,
       "Missing",
       {"from", "to", "failed", "again", "limit", "zone"}},
      {"GET",
       "/holds",
       "The pauses that cover a service, task or trigger, or lie within it",
       list_holds,
       "Holds",
       {"service", "task", "trigger", "zone"}},
      {"GET", "/tasks", "List tasks", list_tasks, "TaskPage", {"service", "after", "limit", "zone"}},
      {"GET", "/tasks/{service}/{name}", "A task", get_task, "Task", {"zone"}},
      {"GET",
       "/tasks/{service}/{name}/why",
       "Why it did or did not run",
       explain<Kind::task>,
       "Explanation",
       {"zone"}},
      {"GET",
       "/runs",
       "List attempts, newest first, without their output",
       list_runs,
       "RunPage",
       {"service", "task", "trigger", "status", "since", "until", "last_attempt", "before", "after", "limit",
        "zone"}},
      {"GET", "/runs/{id}", "A run, with its output and earlier attempts", get_run, "Run", {"zone"}},
      {"GET", "/services", "List services", list_services, "ServicePage"},
      {"GET", "/calendars", "List calendars", list_calendars, "CalendarPage", {"service"}},
      {"GET", "/nodes", "List nodes", list_nodes, "NodePage", {"zone"}},
      {"GET",
       "/next",
       "Explain a schedule and give its next times",
       preview,
       "Preview",
       {"schedule", "zone", "from", "count", "service", "trigger"}},
      {"GET",
       "/timeline",
       "Past and coming runs of the triggers most worth watching",
       timeline,
       "Timeline",
       {"service", "from", "to", "zone"}},
      {"GET", "/status", "This node's health, and what the token may do", get_status, "Status", {"zone"}},
  };
}

}  // namespace detent::server
