#include <fmt/format.h>

#include "rig.hpp"

namespace detent::test {
namespace {

std::string timer(std::string_view schedule, std::string_view attributes = "") {
  return fmt::format(R"(<timer {}><schedule>{}</schedule><task-ref ref="job"/></timer>)", attributes,
                     schedule);
}

/// Replaces tasks.xml, as editors and deployments do.
std::string save(Rig& rig, std::string_view timers, std::string_view task = R"(class="record")",
                 std::string_view service = "shop") {
  const Scratch& scratch = rig.store.scratch();
  std::filesystem::rename(
      scratch.write("new", fmt::format(R"(<tasks service="{}" zone="UTC"><task name="job" {}/>{}</tasks>)",
                                       service, task, timers)),
      scratch / "tasks.xml");
  return scratch / "tasks.xml";
}

}  // namespace

TEST_CASE("adding, reordering and editing unnamed timers never moves or resets state") {
  Rig rig;
  const std::string state = "SELECT schedule, state, fire_count FROM triggers ORDER BY schedule";
  rig->watch(save(rig, timer("every 1m")));
  rig->run_for(90s);
  save(rig, timer("every 1h") + timer("every 1m"));
  rig->run_due();
  rig->pause(Target::trigger("job"));
  save(rig, timer("every 1m") + timer("every 1h"));
  rig->run_due();
  CHECK(rig.store.sql(state) == "every 1h|active|1\nevery 1m|paused|2");
  save(rig, timer("every 1h", "priority='9'") + timer("every 2m"));
  rig->run_due();
  CHECK(rig.store.sql(state) == "every 1h|active|1\nevery 2m|paused|2");
}

TEST_CASE("what leaves the file is removed, and comes back with its state") {
  Rig rig;
  const std::string both = timer("every 1m", "name='a'") + timer("every 1m", "name='b'");
  rig->watch(save(rig, both));
  rig->add(Trigger{.service = "shop", .name = "by hand", .task = "job", .schedule = "daily 09:00"});
  rig->run_for(10s);
  rig->pause("b");
  save(rig, "");
  rig->run_for(10min);
  CHECK(rig.store.sql("SELECT name, state FROM triggers ORDER BY name") ==
        "a|removed\nb|removed\nby hand|active");
  save(rig, both);
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 12:00:00 12:11:00");
  CHECK(rig->trigger("b").state == TriggerState::paused);
}

TEST_CASE("an operator's edit holds until the file's own text for it changes") {
  Rig rig;
  const std::string schedules = "SELECT name, schedule FROM triggers ORDER BY name";
  rig->load(save(
      rig, timer("every 1m", "name='a'") + timer("every 1m", "name='b'") + timer("every 1m", "name='c'")));
  rig.store.sql("UPDATE triggers SET schedule = 'every 9m'; DELETE FROM triggers WHERE name = 'c'");
  rig.restart_after(0s);
  const ChangeCount count = rig->load(save(
      rig, timer("every 1m", "name='a'") + timer("every 2m", "name='b'") + timer("every 1m", "name='c'")));
  CHECK(count.changed == 1);
  CHECK(count.unchanged == 3);
  CHECK(rig.store.sql(schedules) == "a|every 9m\nb|every 2m");
}

TEST_CASE("a bad file at reload leaves the old schedule whole, and says so until it is mended") {
  Rig rig;
  const std::string file = save(rig, timer("every 1m"), R"(class="slow")");
  rig->watch(file);
  rig->run_for(10s);
  for (const char* text :
       {"", "<tasks service='shop'><task name='jo", "<tasks><task name='x' class='absent'/></tasks>"}) {
    rig.store.scratch().write("tasks.xml", text);
    rig->run_for(1s);
    CHECK(rig->services().at(0).load_error == Has("tasks.xml:1: "));
  }
  CHECK(rig.why("job") == Has("its file was refused"));
  CHECK(rig.log() == Has("the old schedule goes on"));
  save(rig, timer("every 1m"), R"(class="slow")");
  rig->run_for(1min);
  CHECK(rig->services().at(0).load_error.empty());
  CHECK(rig.history() == "succeeded running");
}

TEST_CASE("a file that names another service leaves nothing running under the old name") {
  Rig rig;
  rig->watch(save(rig, timer("0 * * * * ?")));
  rig->run_for(10s);
  save(rig, timer("0 * * * * ?"), R"(class="record")", "store");
  rig->run_for(1min);
  CHECK(rig.ran() == "12:00:00 12:01:00");
}

TEST_CASE("a file's commands run only on nodes that have loaded it, and no call can take its service") {
  Rig rig;
  const auto owner = rig.node("owner");
  owner->load(rig.store.scratch().write(
      "tasks.xml",
      "<tasks service='shop'><task name='job'><command>true</command></task>" + timer("in 0s") + "</tasks>"));
  rig->run_due();
  CHECK(rig->trigger("job").problem == "no live node has loaded the file of service 'shop'");
  owner->run_due();
  CHECK(rig.store.sql("SELECT node, status FROM runs") == "owner|succeeded");
  CHECK(refusal<Conflict>([&] { rig->declare({.service = "shop"}); }) == Has("tasks.xml"));
}

}  // namespace detent::test
