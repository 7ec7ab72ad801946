// Limits hold while a node is out of touch.

#include "cluster.hpp"
#include "proxy.hpp"

namespace detent::test {
namespace {

/// Notes in `overlaps` if it starts while an earlier run of its task lives, and then waits to be released.
std::string exclusive_xml(std::string_view name, std::string_view attributes) {
  return fmt::format(R"(<task name="{0}" {1}><command><![CDATA[
flock -n {0}.lock sh -c 'echo $$ > {0}.pid; until [ -e {0}.go ]; do sleep 0.5; done' || echo {0} >> overlaps
]]></command></task>)",
                     name, attributes);
}

/// Node a has one run of each task under way, and reaches the store through a proxy. Then b joins.
struct Partition {
  Partition(const std::string& tasks, const Words& names) {
    cluster.declare(tasks + noop_xml("tick", "every 500ms"));
    a = &cluster.node("a", {"--db", proxy.url()});
    for (const std::string& name : names) {
      cluster.control().fire(name);
      cluster.expect(name, RunStatus::running, "a");
      jobs[name] = cluster.await_pid(name + ".pid");
    }
    b = &cluster.node("b");
    for (const char* node : {"b", "a"}) cluster.expect_firing("tick", node);
  }
  ~Partition() { CHECK(cluster.read("overlaps").empty()); }

  Cluster cluster{Backend::postgres};
  Proxy proxy{cluster.database};
  Process* a = nullptr;
  Process* b = nullptr;
  std::map<std::string, pid_t> jobs;
};

void check_takeover(const std::function<void(Partition&)>& cut_off) {
  Partition partition(exclusive_xml("short", R"(takeover="12s" recover="true")") + exclusive_xml("long", "") +
                          exclusive_xml("timed", R"(timeout="14s")") +
                          exclusive_xml("free", R"(concurrency="unlimited")") +
                          exclusive_xml("pinned", R"(takeover="10s" host="a")"),
                      {"short", "long", "timed", "free", "pinned"});
  Cluster& cluster = partition.cluster;
  // A run keeps the terms that its node knows.
  cluster.sql("UPDATE tasks SET timeout = '1s', takeover = '10s' WHERE name = 'long'");
  cut_off(partition);
  for (const char* task : {"long", "timed"}) cluster.control().fire(task);
  CHECK(cluster.expect("short", RunStatus::running, "b").attempt == 2);
  cluster.expect("timed", RunStatus::running, "b");
  for (const auto& [name, pid] : partition.jobs)
    CHECK_MESSAGE(is_alive(pid) == (name != "short" && name != "timed"), name);
  CHECK_HAS(cluster.ok({"why", "long"}), "node a is out of touch");

  cluster.sql("UPDATE tasks SET timeout = NULL WHERE name = 'long'");
  partition.proxy.cut_off(false);
  partition.a->signal(SIGCONT);
  CHECK(partition.a->says("taken for dead"));
  cluster.expect_firing("tick", "a");
  for (const char* task : {"long", "free", "pinned"}) CHECK_MESSAGE(is_alive(partition.jobs[task]), task);
  cluster.release("long");
  CHECK(cluster.expect({.target = "long", .statuses = {RunStatus::succeeded}}, "", 2).back().node == "a");
  CHECK(cluster.states() == "a alive, b alive");
}

}  // namespace

TEST_CASE("PostgreSQL: a node that is cut off stops a job before its slot is given away, and no other") {
  check_takeover([](Partition& partition) { partition.proxy.cut_off(true); });
}

TEST_CASE("PostgreSQL: the guard of a suspended node stops a command before its slot is given away") {
  check_takeover([](Partition& partition) { partition.a->signal(SIGSTOP); });
}

TEST_CASE(
    "PostgreSQL: a command that the guard has killed is interrupted, even if its node returns in time") {
  Partition partition(held_xml("safe", R"(takeover="14s" recover="true")"), {"safe"});
  partition.a->signal(SIGSTOP);
  REQUIRE(in_time([&] { return !is_alive(partition.jobs["safe"]); }));
  partition.a->signal(SIGCONT);
  partition.cluster.expect("safe", RunStatus::interrupted);
  CHECK(partition.cluster.expect("safe", RunStatus::running).attempt == 2);
}

TEST_CASE("PostgreSQL: a node goes on when the folder of its journal is cleaned away") {
  Cluster cluster(Backend::postgres);
  cluster.declare(noop_xml("tick", "every 500ms"));
  cluster.node("a");
  const std::string folder = cluster / fmt::format("a/detent-{}", geteuid());
  REQUIRE(run_program({"sh", "-c", "mv $0 $0.old && rm -r $0.old", folder}).status == 0);
  CHECK(in_time([&] { return std::filesystem::exists(folder) && !std::filesystem::is_empty(folder); }));
  cluster.expect_firing("tick");
}

TEST_CASE("PostgreSQL: an operator's word, or proof of death, frees a slot before its takeover") {
  Partition partition(held_xml("cancelled", R"(host="a")") + held_xml("safe", R"(recover="true")"),
                      {"cancelled", "safe"});
  Cluster& cluster = partition.cluster;
  CHECK_HAS(cluster.detent({"drain", "a", "--dead"}).err, "no node 'a' is out of touch");
  partition.proxy.cut_off(true);
  REQUIRE(partition.b->says("is out of touch"));
  CHECK(partition.a->says("has not reached the store"));
  CHECK_HAS(cluster.ok({"nodes"}), "out of touch");
  CHECK_FALSE(cluster.control().cancel(cluster.expect("cancelled", RunStatus::running).id));
  CHECK(cluster.control().runs({.target = "cancelled"}).at(0).status == RunStatus::cancelled);
  CHECK(cluster.control().runs({.target = "safe"}).size() == 1);
  cluster.ok({"drain", "a", "--dead"});
  CHECK(cluster.expect("safe", RunStatus::running, "b").attempt == 2);

  // The operator was wrong.
  partition.proxy.cut_off(false);
  for (const auto& [name, pid] : partition.jobs) CHECK_MESSAGE(in_time([&] { return !is_alive(pid); }), name);
  cluster.expect_firing("tick", "a");
  CHECK(partition.a->says("ended as interrupted, which is not recorded"));
  partition.b->stop(SIGKILL);
  CHECK(cluster.expect("safe", RunStatus::running, "a").attempt == 3);
}

}  // namespace detent::test
