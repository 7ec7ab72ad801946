// Nodes that die, or only seem to.

#include "cluster.hpp"

namespace detent::test {
namespace {

/// Stops a node outside any write, which on SQLite would hold up the others for as long as it is stopped.
void freeze(Cluster& cluster, const Process& node) {
  cluster.lock();
  node.signal(SIGSTOP);
  REQUIRE(eventually([&] { return has(read_file(fmt::format("/proc/{}/stat", node.pid())), ") T "); }));
  cluster.unlock();
}

}  // namespace

ON_BOTH_STORES("a dead node's triggers go on within 15 s, and its runs are interrupted or recovered") {
  Cluster cluster(backend);
  cluster.declare(held_xml("plain") + held_xml("safe", R"(recover="true")") +
                  command_xml("busy", "every 1s", marking("[ -e killed ] || sleep 500")));
  Process& a = cluster.node("a");
  for (const char* task : {"plain", "safe"}) cluster.control().fire(task);
  for (const char* task : {"plain", "safe", "busy"}) cluster.expect(task, RunStatus::running, "a");
  const pid_t job = cluster.await_pid("plain.pid");
  cluster.node("b");

  const Instant killed = cluster.control().now();
  a.stop(SIGKILL);
  cluster.write("killed", "");
  const auto went_on = cluster.expect({.target = "busy", .statuses = {RunStatus::succeeded}}, "b");
  CHECK((*went_on.back().started_time - killed).count() < 15'000);
  CHECK_FALSE(is_alive(job));
  CHECK_HAS(cluster.expect("plain", RunStatus::interrupted).message, "node a died");
  CHECK(cluster.expect("safe", RunStatus::running, "b").attempt == 2);
  CHECK(cluster.control().runs({.target = "plain"}).size() == 1);
  CHECK(cluster.states() == "a dead, b alive");
  cluster.release("safe");
  cluster.check_promises("busy", 1s);
}

ON_BOTH_STORES("a death or a store error at each write needs no repair") {
  Cluster cluster(backend);
  cluster.declare(command_xml("tick", "every 400ms", marking("sleep 0.1")));
  Process* node = &cluster.node("a");
  const std::vector<std::pair<std::string, Words>> writes{{"detent_progress", {"INSERT", "UPDATE"}},
                                                          {"detent_store", {"UPDATE"}},
                                                          {"detent_live", {"INSERT"}},
                                                          {"detent_live", {"DELETE"}},
                                                          {"detent_past", {"INSERT"}},
                                                          {"detent_nodes", {"UPDATE"}}};
  for (const auto& [table, events] : writes) {
    for (const bool dies : {false, true}) {
      const std::string write = table + " " + events.front();
      INFO(write, ", dies: ", dies);
      const std::size_t said = node->out().size();
      cluster.spoil(table, events);
      REQUIRE(in_time([&] { return has(node->out().substr(said), "no space left"); }));
      if (dies) node->stop(SIGKILL);
      cluster.mend();
      if (dies) node = &cluster.node("a");
      cluster.expect_firing("tick");
    }
  }
  cluster.check_promises("tick", 400ms);
}

ON_BOTH_STORES("a node that stalls on a due trigger finds it taken") {
  Cluster cluster(backend);
  cluster.declare(command_xml("once", "every 1h delay 1h", marking()) + noop_xml("tick", "every 1s"));
  Process& a = cluster.node("a");
  cluster.node("b");
  cluster.control().reschedule("once", "every 1h delay 4s");
  cluster.expect_firing("tick");
  cluster.control().pause("tick");
  std::this_thread::sleep_for(500ms);  // For both to have read it.
  freeze(cluster, a);
  const Run run = cluster.expect("once", RunStatus::succeeded);

  a.signal(SIGCONT);
  cluster.control().resume("tick");
  cluster.expect_firing("tick", "a");
  CHECK(cluster.control().runs({.target = "once"}).size() == 1);
  CHECK(lines_of(cluster.read("marks")).size() == 1);
  CHECK((cluster.control().trigger("once").next_fire_time == run.scheduled_time + 1h));
}

ON_BOTH_STORES("a full pool, a long job and a wrong clock get nobody declared dead") {
  Cluster cluster(backend);
  cluster.declare(
      R"(<task name="long" class="probe.Mark" host="a"><param name="sleep" value="16000"/></task>)" +
      command_xml("tick", "every 500ms", marking()));
  cluster.node("a", {"--plugin", PROBE_PLUGIN, "--threads", "1"});
  // The nodes of one file share a machine, and so a clock.
  cluster.node("b", {"--plugin", PROBE_PLUGIN},
               backend == Backend::postgres ? Words{"LD_PRELOAD=" CLOCK_AHEAD} : Words{});
  cluster.control().fire("long");
  cluster.expect("long", RunStatus::succeeded, "a");
  cluster.expect_firing("tick", "b");
  CHECK(cluster.states() == "a alive, b alive");
  CHECK(cluster.control().runs({.statuses = {RunStatus::interrupted, RunStatus::skipped}}).empty());
  CHECK((cluster.control().trigger("tick").next_fire_time < Clock().now() + 1s));
  cluster.check_promises("tick", 500ms);
}

TEST_CASE("PostgreSQL: a node that is stopped past its lease is fenced off") {
  Cluster cluster(Backend::postgres);
  cluster.declare(held_xml("endless", R"(takeover="10s")") + held_xml("late", R"(takeover="10s")") +
                  command_xml("tick", "every 500ms", marking(), R"(takeover="10s")"));
  Process& a = cluster.node("a");
  for (const char* task : {"endless", "late"}) {
    cluster.control().fire(task);
    cluster.expect(task, RunStatus::running, "a");
  }
  const pid_t endless = cluster.await_pid("endless.pid");
  cluster.node("b");
  for (const char* node : {"b", "a"}) cluster.expect_firing("tick", node);

  a.signal(SIGSTOP);
  cluster.release("late");
  cluster.expect("endless", RunStatus::interrupted);
  cluster.expect_firing("tick", "b");
  CHECK(cluster.states() == "a dead, b alive");
  CHECK_FALSE(is_alive(endless));

  a.signal(SIGCONT);
  CHECK(a.says("taken for dead"));
  cluster.expect_firing("tick", "a");
  for (const char* task : {"endless", "late"}) {
    const auto runs = cluster.control().runs({.target = task});
    REQUIRE(runs.size() == 1);
    CHECK((runs[0].status == RunStatus::interrupted));
  }
  CHECK(cluster.states() == "a alive, b alive");
  cluster.check_promises("tick", 500ms);
}

TEST_CASE("PostgreSQL: a drained node is still drained after being fenced off") {
  Cluster cluster(Backend::postgres);
  cluster.declare(noop_xml("tick", "every 1s"));
  Process& a = cluster.node("a");
  Process& b = cluster.node("b");
  cluster.ok({"drain", "a", "--wait"});
  a.signal(SIGSTOP);
  REQUIRE(b.says("node a"));
  a.signal(SIGCONT);
  CHECK(in_time([&] { return cluster.states() == "a draining, b alive"; }, 10s));
}

ON_BOTH_STORES(
    "a command that ends while its node is suspended has succeeded, though its timeout has passed") {
  Cluster cluster(backend);
  cluster.declare(held_xml("pay", R"(timeout="4s" retries="1")"));
  Process& a = cluster.node("a");
  cluster.control().fire("pay");
  const pid_t job = cluster.await_pid("pay.pid");
  const Instant started = cluster.control().now();
  a.signal(SIGSTOP);
  cluster.release("pay");
  REQUIRE(in_time([&] { return !is_alive(job) && Clock().now() > started + 4s; }));
  a.signal(SIGCONT);
  CHECK(cluster.expect("pay", RunStatus::succeeded).attempt == 1);
}

TEST_CASE("SQLite: nodes whose journals are deleted keep their runs") {
  Cluster cluster(Backend::sqlite);
  cluster.declare(held_xml("one", R"(host="a")") + held_xml("two", R"(host="b")") +
                  noop_xml("tick", "every 500ms"));
  cluster.node("a");
  cluster.node("b");
  for (const char* task : {"one", "two"}) {
    cluster.control().fire(task);
    cluster.expect(task, RunStatus::running);
  }
  REQUIRE(run_program({"sh", "-c", "rm tasks.db-node-*"}, cluster.launch).status == 0);
  for (const char* node : {"a", "b"}) cluster.expect_firing("tick", node);
  for (const char* task : {"one", "two"}) {
    cluster.release(task);
    cluster.expect(task, RunStatus::succeeded);
  }
}

TEST_CASE("SQLite: a node that is stopped keeps its runs, however long") {
  Cluster cluster(Backend::sqlite);
  cluster.declare(held_xml("long") + command_xml("tick", "every 500ms", marking(), R"(concurrency="9")"));
  Process& a = cluster.node("a");
  cluster.control().fire("long");
  cluster.expect("long", RunStatus::running, "a");
  cluster.node("b");
  freeze(cluster, a);
  cluster.release("long");
  cluster.expect({.target = "tick", .since = cluster.control().now() + 12s}, "b");
  a.signal(SIGCONT);
  cluster.expect("long", RunStatus::succeeded, "a");
  cluster.check_promises("tick", 500ms);
}

}  // namespace detent::test
