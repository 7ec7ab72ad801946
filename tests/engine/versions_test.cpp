#include <fmt/format.h>
#include <detent/tasks_file.hpp>

#include <cstdlib>
#include <sstream>

#include "files.hpp"
#include "zones.hpp"

namespace detent::test {
namespace {

std::string service_problems(Rig& rig) {
  std::string text;
  for (const ServiceInfo& service : rig->services())
    text += fmt::to_string(fmt::join(service.problems, "\n"));
  return text;
}

void forget_what_format_1_lacked(Rig& rig) {
  rig.store.sql(
      "UPDATE detent_services SET version = NULL, replaced_versions = NULL, loaded_on = NULL, zone = NULL");
}

std::string zoneless(std::initializer_list<std::pair<std::string_view, std::string_view>> timers) {
  std::string text = "<tasks><task name='job' class='record' concurrency='unlimited'/>";
  for (const auto& [attributes, schedule] : timers)
    text +=
        fmt::format("<timer {}><schedule>{}</schedule><task-ref ref='job'/></timer>", attributes, schedule);
  return text + "</tasks>";
}

ChangeCount restart_in(Rig& rig, MachineZone& zone, const char* name, const std::string& text) {
  rig.restart_after(0s);
  zone.set(name);
  const ChangeCount count = rig->load(deploy(rig, "main", text));
  rig->run_due();
  return count;
}

}  // namespace

TEST_CASE("a node that starts with a replaced version serves the one in force, and says so") {
  Rig rig;
  auto first = node_with(rig, "first", commands("shop", {"a"}));
  deploy(rig, "first", commands("shop", {"a", "b"}));
  first->run_due();
  auto late = node_with(rig, "late", "<!-- Another layout and folder. -->" + commands("shop", {"a"}));
  CHECK(in_force(rig) == "shop/a shop/b");
  CHECK(rig.log() == Has("on node late is not applied: a later version"));
  CHECK(rig.why("b") == Has("on node late is not applied"));

  first.reset();
  deploy(rig, "late", commands("shop", {"a"}));  // Saved again, with the same content.
  late->run_for(1min);
  CHECK(in_force(rig) == "shop/a shop/b");
  CHECK(rig->runs({.target = "b", .limit = 1}).at(0).node == "late");

  deploy(rig, "late", commands("shop", {"b", "a"}));
  late->run_due();
  CHECK(service_problems(rig).empty());
}

TEST_CASE("the version that format 1 loaded is known to be replaced") {
  Rig rig;
  node_with(rig, "first", commands("shop", {"a"}));
  forget_what_format_1_lacked(rig);
  const auto first = node_with(rig, "first", commands("shop", {"a", "b"}));
  std::istringstream old(commands("shop", {"a"}));
  rig->load(read_tasks_file(old, rig.store.scratch() / "first/tasks.xml"));
  CHECK(in_force(rig) == "shop/a shop/b");
}

TEST_CASE("a deliberate rollback works, and every node logs what it removed") {
  Rig rig;
  auto one = node_with(rig, "one", commands("shop", {"a"}));
  auto two = node_with(rig, "two", commands("shop", {"a", "b"}));
  one->run_due();
  REQUIRE(in_force(rig) == "shop/a shop/b");
  int witnesses = 2;
  SUBCASE("by putting the old file back") { deploy(rig, "two", commands("shop", {"a"})); }
  SUBCASE("by asking an outdated node to reload") { one->reload(); }
  SUBCASE("by starting when no node serves") {
    one.reset();
    two.reset();
    one = node_with(rig, "one", commands("shop", {"a"}));
    two = node_with(rig, "two", commands("shop", {"a"}));
    witnesses = 1;
  }
  for (Scheduler* node : {one.get(), two.get(), one.get(), two.get()}) node->run_due();
  CHECK(in_force(rig) == "shop/a");
  const std::string log = rig.log(), line = "removed from service 'shop': task b, timer b";
  int lines = 0;
  for (auto at = log.find(line); at != std::string::npos; at = log.find(line, at + 1)) ++lines;
  CHECK(lines == witnesses);
}

TEST_CASE("a stranger's file erases nothing, and its node runs none of the service's commands") {
  Rig rig;
  auto ours = node_with(rig, "ours", commands("", {"a"}));
  const auto theirs = node_with(rig, "theirs", commands("", {"x"}));
  CHECK(rig.log() == Has("it shares no task with the file in force for service 'default'"));
  deploy(rig, "theirs", commands("", {"x", "y"}));
  theirs->reload();
  theirs->run_for(1min);
  CHECK(in_force(rig) == "default/a");
  CHECK(service_problems(rig) == Has("on node theirs is not applied"));
  CHECK(rig.store.sql("SELECT DISTINCT node FROM runs") == "ours");

  deploy(rig, "theirs", commands("other", {"x"}));
  theirs->run_due();
  CHECK(in_force(rig) == "default/a other/x");
  CHECK(service_problems(rig).empty());
}

TEST_CASE("a node whose file a stranger's replaced before it had started does not serve the stranger") {
  Rig rig;
  const auto ours = rig.node("ours"), theirs = rig.node("theirs");
  ours->load(deploy(rig, "ours", commands("", {"a"})));
  theirs->load(deploy(rig, "theirs", commands("", {"x"})));
  ours->run_for(1min);
  CHECK(rig.store.sql("SELECT count(*) FROM runs WHERE task = 'x'") == "0");
  CHECK(service_problems(rig) == Has("on node ours is not applied"));
}

TEST_CASE("another machine's service at the same path is left alone") {
  Rig rig;
  const auto billing = rig.node("billing");
  billing->load(deploy(rig, "etc", commands("billing", {"tick"})));
  billing->run_due();
  SUBCASE("loaded by this format") {
    rig.store.sql(R"(UPDATE detent_services SET loaded_on = '{"far": "' || file || '"}')");
  }
  SUBCASE("loaded by format 1") {
    if (!is_postgres(rig)) return;  // Only there can it be another machine's.
    forget_what_format_1_lacked(rig);
    rig.store.sql("UPDATE detent_tasks SET declared_on = 'far'");
  }
  rig->load(deploy(rig, "etc", commands("shop", {"tick"})));
  CHECK(in_force(rig) == "billing/tick shop/tick");
}

TEST_CASE("a service that is renamed across a restart runs under one name, whatever an outdated node has") {
  Rig rig;
  node_with(rig, "one", commands("old", {"a"}));
  SUBCASE("loaded by this format") {}
  SUBCASE("loaded by format 1") { forget_what_format_1_lacked(rig); }
  auto one = node_with(rig, "one", commands("new", {"a"}));
  CHECK(in_force(rig) == "new/a");
  const auto late = rig.node("late");
  std::istringstream old(commands("old", {"a"}));
  late->load(read_tasks_file(old, rig.store.scratch() / "one/tasks.xml"));
  CHECK(in_force(rig) == "new/a");
  deploy(rig, "one", commands("old", {"a"}));
  one->run_due();
  CHECK(in_force(rig) == "old/a");
}

TEST_CASE("timers with no zone follow the machine on SQLite, and stay together on PostgreSQL") {
  MachineZone zone("UTC");
  Rig rig;
  const auto file = [](std::string_view schedule) {
    return zoneless({{"name='dated' start='2027-01-01'", "daily 09:00"},
                     {"name='edited'", schedule},
                     {"name='paused'", "daily 09:00"},
                     {"name='pinned'", "daily 09:00"}});
  };
  rig->load(deploy(rig, "main", file("daily 09:00")));
  rig->pause("paused");
  rig->reschedule("pinned", "daily 09:00", "Europe/Berlin");
  rig->reschedule("dated", "daily 10:00");
  SUBCASE("loaded by this format") {}
  SUBCASE("loaded by format 1") { forget_what_format_1_lacked(rig); }

  const ChangeCount count = restart_in(rig, zone, "Asia/Tokyo", file("daily 09:00"));
  CHECK(count.unchanged == 5);
  CHECK(restart_in(rig, zone, "Asia/Tokyo", file("daily 11:00")).changed == 1);
  CHECK(restart_in(rig, zone, "Asia/Tokyo", file("daily 11:00")).changed == 0);
  CHECK(rig.store.sql("SELECT name, schedule, zone, state FROM triggers ORDER BY name") ==
        fmt::format("dated|daily 10:00|{0}|active\nedited|daily 11:00|{0}|active\n"
                    "paused|daily 09:00|{0}|paused\npinned|daily 09:00|Europe/Berlin|active",
                    is_postgres(rig) ? "UTC" : "Asia/Tokyo"));
  if (is_postgres(rig)) {
    CHECK(rig.log() == Has("node main is in zone Asia/Tokyo"));
    CHECK(rig.why("edited") == Has("that name no zone stay in UTC"));
    restart_in(rig, zone, "Etc/UTC", file("daily 11:00"));
  } else {
    CHECK(rig.log() == Has("the machine's zone is now Asia/Tokyo; 3 timers"));
    CHECK(rig->trigger("dated").trigger.start == utc("2026-12-31T15:00:00Z"));
  }
  CHECK(service_problems(rig).empty());
}

TEST_CASE("following the machine's zone runs no day twice and loses none") {
  struct Move {
    const char *schedule, *from, *to;
    std::string_view at, until, ran;
  };
  // Each has run since noon UTC on 1 March, and moves on the 3rd.
  for (const Move& move : std::initializer_list<Move>{
           {"daily 09:00", "UTC", "Asia/Tokyo", "03T12:00", "05T01:00", "00:00:00 00:00:00"},
           {"daily 09:00", "UTC", "Asia/Tokyo", "03T05:00", "04T12:00", "00:00:00 00:00:00"},
           {"daily 09:00", "Asia/Tokyo", "UTC", "03T03:00", "04T12:00", "09:00:00"},
           {"0 9,12 * * *", "UTC", "Asia/Tokyo", "03T10:00", "04T04:00", "09:00:00 00:00:00 03:00:00"},
           {"0 9,12 * * *", "Asia/Tokyo", "UTC", "03T01:00", "03T23:00", "12:00:00"},
           {"0 * * * *", "Asia/Tokyo", "UTC", "03T01:10", "03T03:10", "02:00:00 03:00:00"},
           {"0 * * * *", "Asia/Kolkata", "UTC", "03T01:10", "03T03:10", "02:00:00 03:00:00"},
           {"every 3h", "Asia/Tokyo", "UTC", "03T01:00", "03T07:00", "03:00:00 06:00:00"},
           {"at 2027-03-03T09:00", "Asia/Tokyo", "UTC", "03T03:00", "04T12:00", ""},
           {"at 2027-03-03T09:00", "UTC", "Asia/Tokyo", "03T03:00", "04T12:00", "00:00:00"}}) {
    INFO(std::string(move.schedule), " from ", std::string(move.from), " at ", std::string(move.at));
    MachineZone zone(move.from);
    Rig rig;
    if (is_postgres(rig)) return;  // Nothing moves there.
    const std::string file = zoneless({{"", move.schedule}});
    rig->load(deploy(rig, "main", file));
    rig->run_until(utc(fmt::format("2027-03-{}:00Z", move.at)));
    rig.ran();
    restart_in(rig, zone, move.to, file);
    rig->run_until(utc(fmt::format("2027-03-{}:00Z", move.until)));
    CHECK(rig.ran() == std::string(move.ran));
  }
}

}  // namespace detent::test
