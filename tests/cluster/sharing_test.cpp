// Nodes that are all well.

#include "cluster.hpp"

namespace detent::test {

ON_BOTH_STORES("nodes that start together make one store, and share its work") {
  Cluster cluster(backend);
  cluster.declare(command_xml("tick", "every 250ms", marking(), R"(concurrency="unlimited")"));
  std::vector<Process*> nodes;
  for (const char* name : {"a", "b", "c"}) nodes.push_back(&cluster.spawn(name));
  for (Process* node : nodes) REQUIRE_MESSAGE(node->says("is running"), cluster.logs());
  CHECK(std::ranges::count_if(nodes, [](Process* node) { return has(node->out(), "created the store"); }) ==
        1);
  for (const char* name : {"a", "b", "c"}) cluster.expect_firing("tick", name);
  CHECK(cluster.states() == "a alive, b alive, c alive");
  cluster.check_promises("tick", 250ms);
  CHECK(cluster.states() == "a stopped, b stopped, c stopped");
}

ON_BOTH_STORES("one task with two timers and manual runs never runs twice at once") {
  Cluster cluster(backend);
  cluster.declare(fmt::format(R"(<task name="solo"><command><![CDATA[{}]]></command></task>
    <timer name="one"><repeat-interval>500ms</repeat-interval><task-ref ref="solo"/></timer>
    <timer name="two"><repeat-interval>500ms</repeat-interval><task-ref ref="solo"/></timer>)",
                              marking("flock -n lock sleep 0.15 || touch overlapped")));
  cluster.node("a");
  cluster.node("b");
  for (const char* node : {"a", "b", "a", "b"}) {
    const RunId manual = cluster.control().fire("solo");
    cluster.expect_firing("solo", node);
    cluster.expect({.id = manual, .statuses = {RunStatus::succeeded}});
  }
  cluster.check_promises("one", 500ms);
  CHECK_FALSE(cluster.exists("overlapped"));
}

ON_BOTH_STORES("a concurrency limit is shared by the nodes") {
  Cluster cluster(backend);
  cluster.declare(held_xml("pair", R"(concurrency="2")") + noop_xml("tick", "every 250ms"));
  cluster.node("a");
  cluster.control().fire("pair");
  cluster.expect("pair", RunStatus::running, "a");
  cluster.node("b");
  cluster.control().drain("a");
  for (int run = 0; run < 3; ++run) cluster.control().fire("pair");
  cluster.expect("pair", RunStatus::running, "b");
  cluster.control().drain("a", false);
  for (const char* node : {"a", "b"}) cluster.expect_firing("tick", node);
  CHECK(cluster.control().runs({.target = "pair", .statuses = {RunStatus::running}}).size() == 2);
  cluster.release("pair");
  cluster.expect({.target = "pair", .statuses = {RunStatus::succeeded}}, "", 4);
}

ON_BOTH_STORES("a task runs only where its host and its class are, and nothing is disabled") {
  Cluster cluster(backend);
  Control store(cluster.database, Control::IfMissing::create);
  store.add(Task{.name = "new", .class_name = "probe.Mark", .params = {{"sleep", "1"}}});
  store.add(Task{.name = "pinned", .class_name = "noop", .host = "old"});
  for (const char* task : {"new", "pinned"}) store.add(Trigger{.task = task, .schedule = "every 250ms"});

  cluster.node("old");
  cluster.expect_firing("pinned");
  CHECK_HAS(cluster.ok({"why", "new"}), "no live node has the class 'probe.Mark'");
  CHECK(store.runs({.target = "new"}).empty());

  cluster.node("upgraded", {"--plugin", PROBE_PLUGIN});
  for (int round = 0; round < 3; ++round) cluster.expect_firing("new");
  for (const Run& run : store.runs({.statuses = {RunStatus::succeeded}})) {
    CHECK(run.node == (run.task == "new" ? "upgraded" : "old"));
  }
  CHECK(store.triggers({.troubled = true}).empty());
}

ON_BOTH_STORES("a drained node finishes its jobs and takes no more") {
  Cluster cluster(backend);
  cluster.declare(held_xml("long") + command_xml("tick", "every 250ms", marking()));
  cluster.node("a");
  cluster.control().fire("long");
  cluster.expect("long", RunStatus::running, "a");
  cluster.node("b");
  cluster.ok({"drain", "a"});
  const Instant drained = cluster.control().now() + 100ms;
  CHECK(cluster.states() == "a draining, b alive");

  Process waiting(Site::program({"drain", "a", "--wait"}), cluster.launch);
  for (const Run& run : cluster.expect({.target = "tick", .since = drained}, "", 8)) CHECK(run.node != "a");
  CHECK(waiting.running());
  cluster.release("long");
  CHECK(waiting.wait() == 0);
  cluster.expect("long", RunStatus::succeeded, "a");
  cluster.ok({"drain", "a", "--undo"});
  cluster.expect_firing("tick", "a");
  cluster.check_promises("tick", 250ms);
}

ON_BOTH_STORES("a new version starts while the old one finishes a long job") {
  Cluster cluster(backend);
  cluster.declare(held_xml("long") + command_xml("tick", "every 500ms", marking()));
  Process& old = cluster.node("web");
  const RunId first = cluster.control().fire("long");
  cluster.expect("long", RunStatus::running);
  old.signal(SIGTERM);
  REQUIRE(old.says("Stopping"));

  cluster.node("web");
  const RunId second = cluster.control().fire("long");
  cluster.expect({.target = "tick", .since = cluster.control().now() + 12s});  // Past a lease.
  CHECK((cluster.control().runs({.id = first}).at(0).status == RunStatus::running));
  CHECK((cluster.control().runs({.id = second}).at(0).status == RunStatus::queued));
  cluster.release("long");
  CHECK(old.wait() == 0);
  cluster.expect({.target = "long", .statuses = {RunStatus::succeeded}}, "", 2);
  CHECK(cluster.states() == "web alive");
  cluster.check_promises("tick", 500ms);
}

}  // namespace detent::test
