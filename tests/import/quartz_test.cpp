#include <fmt/format.h>
#include <unicode/timezone.h>
#include <detent/timeline.hpp>

#include <set>

#include "importing.hpp"
#include "support/variable.hpp"

namespace detent::test {
namespace {

/// `items` start on line 2.
std::string quartz_file(const std::string& items, const std::string& directives = "") {
  return "<job-scheduling-data xmlns='http://www.quartz-scheduler.org/xml/JobSchedulingData' version='2.0'>" +
         directives + "<schedule>\n" + items + "</schedule></job-scheduling-data>";
}

std::string tag(std::string_view name, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", name, text);
}

std::string quartz_job(const std::string& more = "", std::string_view type = "org.quartz.jobs.NoOpJob") {
  return tag("job", tag("name", "j") + tag("job-class", type) + more) + "\n";
}

std::string quartz_trigger(std::string_view kind, const std::string& more) {
  return tag("trigger", tag(kind, tag("name", "t") + tag("job-name", "j") + more)) + "\n";
}

std::string data_map(const Params& entries) {
  std::string text;
  for (const auto& [key, value] : entries) text += tag("entry", tag("key", key) + tag("value", value));
  return tag("job-data-map", text);
}

std::string repeats(int count) {
  return tag("repeat-count", std::to_string(count)) + tag("repeat-interval", "90000");
}

/// The trigger is on line 2, before its job, so only the namespace says whose file it is.
std::string dotnet_file(const std::string& cron) {
  return "<job-scheduling-data xmlns='http://quartznet.sourceforge.net/JobSchedulingData'><schedule>\n" +
         quartz_trigger("cron", cron) + tag("job", tag("name", "j") + tag("job-type", "Shop.Report, Shop")) +
         "</schedule></job-scheduling-data>";
}

const std::string at_noon = tag("cron-expression", "0 0 12 * * ?");

Trigger timer_for(std::string_view kind, const std::string& more) {
  return Imported(quartz_file(quartz_job() + quartz_trigger(kind, more))).triggers.at(0);
}

TEST_CASE("a Quartz job and its trigger") {
  const Imported file(quartz_file(
      quartz_trigger("cron", tag("description", "Noon") + tag("priority", "7") + data_map({{"a", "2"}}) +
                                 tag("start-time", "2027-01-01T00:00:00.0+08:00") +
                                 tag("end-time", "2028-01-01T00:00:00Z") + at_noon +
                                 tag("time-zone", "Europe/Paris")) +
      quartz_job(tag("description", "R&amp;D") + tag("recover", "true") + data_map({{"a", "1"}, {"b", ""}}),
                 "com.example.Report$Job")));
  CHECK(file.tasks.at(0) == Task{.name = "j",
                                 .description = "R&D",
                                 .class_name = "com.example.Report$Job",
                                 .params = {{"a", "1"}, {"b", ""}},
                                 .concurrency = Task::unlimited,
                                 .recover = true});
  CHECK(file.triggers.at(0) == Trigger{.name = "t",
                                       .task = "j",
                                       .schedule = "0 0 12 * * ?",
                                       .zone = "Europe/Paris",
                                       .priority = 7,
                                       .start = parse_instant("2026-12-31T16:00:00Z", Zone::utc()),
                                       .end = parse_instant("2028-01-01T00:00:00Z", Zone::utc()),
                                       .misfire = MisfirePolicy::fire_once,
                                       .params = {{"a", "2"}},
                                       .description = "Noon"});
  CHECK(file.notes(3, "com.example.Report$Job"));
}

TEST_CASE("a .NET type loses its assembly") {
  const Imported file(
      "\xEF\xBB\xBF" +
      quartz_file(tag("job", tag("name", "a/b") + tag("job-type", "Shop.Report , Shop, Version=1"))));
  CHECK(file.tasks.at(0).class_name == "Shop.Report");
  CHECK(file.tasks.at(0).name == "a-b");
}

TEST_CASE("Quartz's schedules") {
  const std::string start = tag("start-time", "2027-03-01T09:00:00Z");
  const std::string soon = tag("start-time-seconds-in-future", "30");
  const auto every = [](std::string_view unit) {
    return tag("repeat-interval", "2") + tag("repeat-interval-unit", unit);
  };
  CHECK(timer_for("simple", repeats(-1)).schedule == "every 1m30s");
  CHECK(timer_for("simple", soon + repeats(-1)).schedule == "every 1m30s delay 30s");
  CHECK(timer_for("simple", start + repeats(5)).schedule == "every 1m30s repeat 5");
  CHECK(timer_for("simple", start).schedule == "at 2027-03-01T09:00:00Z");
  CHECK(timer_for("calendar-interval", every("HOUR")).schedule == "every 2h");
  CHECK(timer_for("calendar-interval", every("Day")).schedule == "every 2 days");
  CHECK(timer_for("calendar-interval", soon + every("MONTH")).schedule == "every 2 months delay 30s");
  CHECK(timer_for("cron", tag("cron-expression", "0 0 9 * * 2")).schedule == "0 0 9 ? * 2");
  CHECK(timer_for("cron", tag("cron-expression", "0 0 9 * * 2-6 *")).schedule == "0 0 9 ? * 2-6 *");
  CHECK(timer_for("cron", tag("cron-expression", "0 0 9 1/1 * 2-6 *")).schedule == "0 0 9 ? * 2-6 *");
  CHECK(timer_for("cron", tag("cron-expression", "0/0 0/90 * * * ?")).schedule == "0 0 * * * ?");

  SUBCASE("a trigger that runs out is put back at each start, unless Quartz keeps the stored one") {
    CHECK(timer_for("simple", "").schedule == "in 0s from startup");
    CHECK(timer_for("simple", soon + repeats(2)).schedule == "every 1m30s delay 30s repeat 2 from startup");
    const Imported file(quartz_file(quartz_job() + quartz_trigger("simple", soon),
                                    tag("processing-directives", tag("overwrite-existing-data", "false"))));
    CHECK(file.triggers.at(0).schedule == "in 30s");
    CHECK(file.notes(1, "overwrite-existing-data"));
  }
}

TEST_CASE("steps that Quartz ignores are dropped") {
  const Imported file(quartz_file(
      quartz_job() + quartz_trigger("cron", tag("cron-expression", "0 */0 9 ? JAN/3 MON-FRI/2"))));
  CHECK(file.triggers.at(0).schedule == "0 * 9 ? JAN MON-FRI");
  CHECK(file.notes(3, "how Quartz reads"));
  CHECK(timer_for("cron", tag("cron-expression", "0 /5 9 ? 1/3 2-6/2")).schedule == "0 /5 9 ? 1/3 2-6/2");
}

TEST_CASE("MON/2 is every second Monday to Quartz.NET, and every Monday to Quartz") {
  const auto dates = [](std::string_view expression, std::string_view start) {
    const Trigger trigger =
        Imported(dotnet_file(tag("cron-expression", expression) + tag("start-time", start) +
                             tag("time-zone", "W. Europe Standard Time")))
            .triggers.at(0);
    const Schedule schedule = Schedule::parse(trigger.schedule);
    const Zone zone = Zone::named(trigger.zone);
    const Timeline timeline{schedule, zone, parse_instant(start, zone), trigger.start};
    const Instant first = timeline.first().value();
    return format_instant(first, zone) + " " + format_instant(timeline.next_after(first).value(), zone);
  };
  // The 15th is a Monday.
  CHECK(dates("0 30 9 ? * MON/2", "2027-03-15T00:00:00Z") ==
        "2027-03-15T09:30:00+01:00 2027-03-29T09:30:00+02:00");
  CHECK(dates("0 30 9 ? * MON/2", "2027-03-10T00:00:00Z") ==
        "2027-03-22T09:30:00+01:00 2027-04-05T09:30:00+02:00");
  CHECK(dates("5 0 0 ? * mon/3 *", "2027-03-15T12:00:00Z") ==
        "2027-04-05T00:00:05+02:00 2027-04-26T00:00:05+02:00");
  CHECK(dates("0 0 9 ? * MON/1", "2027-03-10T00:00:00Z") ==
        "2027-03-15T09:00:00+01:00 2027-03-22T09:00:00+01:00");
  CHECK(dates("0 0 9 ? * 2/2", "2027-03-15T00:00:00Z") ==
        "2027-03-15T09:00:00+01:00 2027-03-17T09:00:00+01:00");

  const std::string fortnightly = tag("cron-expression", "0 0 12 ? * MON/2");
  CHECK(Imported(dotnet_file(fortnightly)).notes(2, "'every 2 weeks at 12:00:00', as Quartz.NET reads it"));
  const Imported java(quartz_file(quartz_job() + quartz_trigger("cron", fortnightly)));
  CHECK(java.triggers.at(0).schedule == "0 0 12 ? * MON");
  CHECK(java.notes(3, "Quartz.NET would run it every 2 weeks"));
  for (const char* expression : {"0 0 9,17 ? * MON/2", "0 0 9 ? JAN MON/2", "0 0 9 ? * MON/2,FRI"}) {
    check_not_imported(dotnet_file(tag("cron-expression", expression)), 2, "every 2 weeks");
  }
}

TEST_CASE("a single run whose time has passed is said not to be made up") {
  const std::string once = quartz_trigger("simple", tag("start-time", "2010-01-01T00:00:00Z"));
  CHECK(Imported(quartz_file(quartz_job() + once)).notes(3, "not made up"));
}

TEST_CASE("each misfire instruction has an equivalent") {
  using enum MisfirePolicy;
  const auto policy = [](std::string_view kind, const std::string& schedule, std::string_view instruction) {
    return timer_for(kind, tag("misfire-instruction", instruction) + schedule).misfire;
  };
  CHECK(policy("cron", at_noon, "MISFIRE_INSTRUCTION_SMART_POLICY") == fire_once);
  CHECK(policy("cron", at_noon, "MISFIRE_INSTRUCTION_FIRE_ONCE_NOW") == fire_once);
  CHECK(policy("cron", at_noon, "MISFIRE_INSTRUCTION_DO_NOTHING") == skip);
  CHECK(policy("cron", at_noon, "IgnoreMisfirePolicy") == fire_all);
  CHECK(policy("calendar-interval", tag("repeat-interval", "1"), "DoNothing") == skip);
  CHECK(policy("simple", "", "SmartPolicy") == fire_once);
  CHECK(policy("simple", repeats(-1), "SmartPolicy") == skip);
  CHECK(policy("simple", repeats(3), "SmartPolicy") == fire_once);
  CHECK(policy("simple", repeats(3), "FireNow") == fire_once);
  CHECK(policy("simple", repeats(3), "RescheduleNowWithExistingRepeatCount") == fire_once);
  CHECK(policy("simple", repeats(3), "MISFIRE_INSTRUCTION_RESCHEDULE_NOW_WITH_REMAINING_REPEAT_COUNT") ==
        fire_once);
  CHECK(policy("simple", repeats(3), "RescheduleNextWithRemainingCount") == skip);
  CHECK(policy("simple", repeats(3), "MISFIRE_INSTRUCTION_RESCHEDULE_NEXT_WITH_EXISTING_COUNT") == skip);
  CHECK(Imported(quartz_file(quartz_job() + quartz_trigger("simple", repeats(3)))).notes(3, "every run"));
}

TEST_CASE("zones as Windows and Java name them") {
  const auto hours_in_july = [](std::string_view name) {
    const Zone zone = Zone::named(timer_for("cron", at_noon + tag("time-zone", name)).zone);
    return static_cast<double>(zone.offset_at(parse_instant("2027-07-01T00:00:00Z", zone)).count()) / 3600;
  };
  CHECK(hours_in_july("China Standard Time") == 8);
  CHECK(hours_in_july("W. Europe Standard Time") == 2);
  CHECK(hours_in_july("India Standard Time") == 5.5);
  CHECK(hours_in_july("UTC-11") == -11);
  CHECK(hours_in_july("PST") == -7);
  CHECK(hours_in_july("GMT+8") == 8);
  CHECK(hours_in_july("GMT-03:30") == -3.5);
  CHECK(hours_in_july("Etc/GMT+8") == -8);
  CHECK(hours_in_july("Atlantis") == 0);
  CHECK(Imported(quartz_file(quartz_job() + quartz_trigger("cron", at_noon + tag("time-zone", "Atlantis"))))
            .notes(3, "Atlantis"));
}

TEST_CASE("a zone that one Quartz would not know") {
  check_not_imported(dotnet_file(at_noon + tag("time-zone", "Atlantis Standard Time")), 2,
                     "no such time zone");
  const std::string windows = at_noon + tag("time-zone", "India Standard Time");
  CHECK(!Imported(dotnet_file(windows)).notes(2, ""));
  CHECK(Imported(quartz_file(quartz_job() + quartz_trigger("cron", windows)))
            .notes(3, "Java, which does not know"));
}

TEST_CASE("every Windows zone gets a name that needs no legacy tzdata") {
  const auto zone_for = [](std::string_view name) {
    return Imported(dotnet_file(at_noon + tag("time-zone", name))).triggers.at(0).zone;
  };
  CHECK(zone_for("India Standard Time") == "Asia/Kolkata");

  namespace fs = std::filesystem;
  const fs::path installed = Zone::installed_folder();
  const Scratch folder;
  std::set<std::string> windows_names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(installed)) {
    const fs::path name = entry.path().lexically_relative(installed);
    if (entry.is_symlink() || !entry.is_regular_file() || *name.begin() == "right") continue;
    fs::create_directories((folder.path() / name).parent_path());
    fs::copy_file(entry, folder.path() / name);
    icu::UnicodeString windows_name;
    UErrorCode status = U_ZERO_ERROR;
    std::string text;
    icu::TimeZone::getWindowsID(icu::UnicodeString::fromUTF8(name.string()), windows_name, status)
        .toUTF8String(text);
    if (!text.empty()) windows_names.insert(text);
  }
  const Variable without_links("TZDIR", folder.path());
  REQUIRE(windows_names.size() > 130);
  for (const std::string& name : windows_names) {
    const std::string zone = zone_for(name);
    INFO(name, " gave ", zone);
    CHECK((zone == "UTC" ? name == "UTC" : fs::exists(folder / zone)));
  }
  CHECK(zone_for("IST") == "Asia/Kolkata");
  CHECK(zone_for("US/Eastern") == "America/New_York");
  CHECK(zone_for("Europe/Kiev") == "Europe/Kyiv");

  fs::remove(folder / "America/Argentina/La_Rioja");
  check_not_imported(
      quartz_file(quartz_job() +
                  quartz_trigger("cron", at_noon + tag("time-zone", "America/Argentina/La_Rioja"))),
      3, "no such time zone");
}

TEST_CASE("a group joins only a name that is ambiguous") {
  const Imported file(
      quartz_file(quartz_job() + quartz_job(tag("group", "g")) +
                  quartz_trigger("cron", tag("group", "h") + tag("job-group", "g") + at_noon)));
  CHECK(file.tasks.at(0).name == "j");
  CHECK(file.tasks.at(1).name == "g.j");
  CHECK(file.triggers.at(0).name == "t");
  CHECK(file.triggers.at(0).task == "g.j");
}

TEST_CASE("NativeJob becomes a command") {
  const Imported file(quartz_file(
      quartz_job(data_map({{"command", "/opt/sync"}, {"parameters", "--all"}, {"workingDirectory", "/srv"}}),
                 "Quartz.Job.NativeJob") +
      quartz_trigger("cron", at_noon) +
      quartz_trigger("cron", tag("group", "g") + data_map({{"parameters", "--one"}}) + at_noon)));
  CHECK(file.tasks.at(0) ==
        Task{.name = "j", .command = "/opt/sync --all", .concurrency = Task::unlimited, .dir = "/srv"});
  CHECK(file.tasks.at(1).command == "/opt/sync --one");
  CHECK(file.triggers.at(1).task == file.tasks.at(1).name);
  CHECK(file.triggers.at(1).params.empty());
  CHECK(file.notes(2, "exit status"));
}

TEST_CASE("what cannot be carried over is listed with its line") {
  const Imported file(
      quartz_file(quartz_job(tag("job-listener-ref", "x")) + quartz_job(tag("description", "later")) +
                      quartz_trigger("cron", tag("calendar-name", "holidays") + at_noon) +
                      quartz_trigger("cron", tag("group", "g") + tag("job-group", "elsewhere") + at_noon),
                  tag("pre-processing-commands", tag("delete-jobs-in-group", "*"))));
  CHECK(file.notes(1, "delete-jobs-in-group"));
  CHECK(file.notes(2, "job-listener-ref"));
  CHECK(file.notes(3, "also defined on line 2"));
  CHECK(file.notes(4, "holidays"));
  CHECK(file.notes(5, "elsewhere.j"));
  CHECK(file.tasks.at(0).description == "later");
  CHECK(file.triggers.size() == 1);
}

TEST_CASE("what Quartz would refuse is an error") {
  const auto with = [](std::string_view kind, const std::string& more) {
    return quartz_file(quartz_job() + quartz_trigger(kind, "\n" + more));
  };
  check_not_imported(with("cron", tag("cron-expression", "0 9 * * *")), 4, "six or seven");
  check_not_imported(with("cron", tag("cron-expression", "0 99 * * * ?")), 4, "minute");
  check_not_imported(with("cron", at_noon + tag("misfire-instruction", "Later")), 4, "Later");
  check_not_imported(with("cron", at_noon + tag("start-time", "soon")), 4, "soon");
  check_not_imported(with("simple", tag("repeat-count", "many")), 4, "many");
  check_not_imported(with("simple", tag("repeat-count", "3")), 3, "repeat-interval");
  check_not_imported(quartz_file(tag("job", tag("name", "j"))), 2, "job-class");
  check_not_imported(quartz_file("<job>"), 2, "malformed XML");
  check_not_imported("<beans/>", 1, "<beans>");
  check_not_imported("<!DOCTYPE a [<!ENTITY e 'x'>]>" + quartz_file(""), 1, "entities");
}

}  // namespace
}  // namespace detent::test
