#include "files.hpp"
#include "zones.hpp"

// What one node lacks is that node's matter.

namespace detent::test {
namespace {

/// Ends each call at once, and notes the folder that it would read secrets from.
class NotingRunner final : public Runner {
  void start(JobContext& context, std::function<void()> done) override {
    context.note(std::filesystem::path(context.task().dir).filename());
    done();
  }
};

}  // namespace

TEST_CASE("each node runs a file's commands in its own copy's folder, unless the file names a whole path") {
  Rig rig;
  const std::string whole = rig.store.scratch() / "two";
  const std::string text = fmt::format(R"(<tasks>
<task name="here"><command>printf $(basename $PWD)</command></task>
<task name="whole"><command dir="{}">printf $(basename $PWD)</command></task></tasks>)",
                                       whole);
  const auto one = node_with(rig, "one", text);
  const auto two = node_with(rig, "two", text);
  for (Scheduler* node : {one.get(), two.get()}) {
    for (const char* task : {"here", "whole"}) node->fire(task);
    node->run_due();
  }
  CHECK(rig.store.sql("SELECT node, output FROM runs ORDER BY id") == "one|one\none|two\ntwo|two\ntwo|two");
}

TEST_CASE("a node leaves a call whose secret it lacks to one that has it, and fails it if none has") {
  Rig rig;
  const auto node_in = [&](const std::string& folder) {
    auto node = rig.node(folder);
    node->register_http(std::make_unique<NotingRunner>());
    node->load(
        deploy(rig, folder,
               R"(<tasks><task name="call"><http url="http://127.0.0.1/?key=${file:key}"/></task></tasks>)"));
    node->run_due();
    return node;
  };
  const auto one = node_in("one");
  const auto two = node_in("two");
  const auto taker = [&] {
    rig.clock->advance(1min);
    for (Scheduler* node : {one.get(), two.get()}) node->run_due();
    rig->fire("call");
    for (Scheduler* node : {one.get(), two.get()}) node->run_due();
    return rig->runs().at(0).message;
  };
  CHECK(taker() == "one");
  rig.store.scratch().write("two/key", "secret");
  CHECK(taker() == "two");
  rig.store.scratch().write("one/key", "secret");
  CHECK(taker() == "one");
}

TEST_CASE("a node that lacks a zone goes by the store's rules for it") {
  Rig rig;
  rig.add("daily", "daily 13:00", {}, {.zone = "Europe/Kyiv"});
  // As the store of a machine with a later tzdata would have it.
  rig.store.sql(
      "UPDATE detent_zones SET name = 'Europe/Newtown'; UPDATE detent_triggers SET zone = 'europe/newtown'");
  rig.restart_after({});
  rig->run_for(48h);
  CHECK(rig.ran() == "11:00:00 11:00:00");
}

TEST_CASE("a trigger that one node could not place in its zone is taken up by a node that can") {
  Rig rig;
  rig.add("tick", "every 1h");
  rig->run_due();
  const Tzdata tzdata;
  rig.store.sql("UPDATE triggers SET zone = 'Test/Village'");
  rig->run_for(1s);
  CHECK(rig->trigger("tick").state == TriggerState::invalid);
  const std::filesystem::path folder = std::getenv("TZDIR");
  std::filesystem::copy(folder / "Test/Town", folder / "Test/Village");
  rig->run_for(2s);
  CHECK(rig->trigger("tick").state == TriggerState::active);
  rig.store.sql("UPDATE triggers SET zone = 'UTC'");
}

}  // namespace detent::test
