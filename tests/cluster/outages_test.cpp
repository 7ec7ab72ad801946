// A database that fails every node for 40 s.

#include <sys/resource.h>

#include "cluster.hpp"

namespace detent::test {
namespace {

using Nodes = std::vector<Process*>;

/// Health is red; results are held, then stored; the misfire rules apply; nobody is taken for dead.
void sit_out(Cluster& cluster, const std::function<void(const Nodes&)>& begin,
             const std::function<void(const Nodes&)>& end) {
  cluster.declare(held_xml("ends") + held_xml("outlasts") + command_xml("tick", "every 1s", marking()));
  Nodes nodes;
  for (const char* name : {"a", "b"}) {
    nodes.push_back(&cluster.node(name, {"--listen", "0", "--grace", "10s", "--short-delay", "20s"}));
  }
  const auto all_answer = [&](std::string_view status) {
    return in_time([&] {
      return std::ranges::all_of(
          nodes, [&](Process* node) { return Cluster::call(*node, "GET", "/healthz").starts_with(status); });
    });
  };
  for (const char* task : {"ends", "outlasts"}) {
    cluster.control().fire(task);
    cluster.expect(task, RunStatus::running);
  }
  cluster.expect_firing("tick");
  CHECK(all_answer("200"));

  begin(nodes);
  const Instant began = Clock().now();
  cluster.release("ends");
  CHECK(all_answer("503"));
  std::this_thread::sleep_until(began + 40s);
  CHECK(all_answer("503"));
  end(nodes);

  CHECK((cluster.expect("ends", RunStatus::succeeded).finished_time < began + 20s));
  const Run skipped = cluster.expect("tick", RunStatus::skipped);
  CHECK(skipped.rule == "use-next");
  CHECK(skipped.missed >= 35);
  CHECK(all_answer("200"));
  // Until each has had a whole lease in which to judge the other.
  cluster.expect({.target = "tick", .since = began + (cluster.backend == Backend::postgres ? 52s : 41s)});
  cluster.release("outlasts");
  cluster.expect("outlasts", RunStatus::succeeded);
  CHECK(cluster.control().runs({.statuses = {RunStatus::interrupted}}).empty());
  CHECK(cluster.states() == "a alive, b alive");
  CHECK_FALSE(has(cluster.logs(), "dead"));
  cluster.check_promises("tick", 1s);
}

void limit_file_size(const Nodes& nodes, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  for (const Process* node : nodes) REQUIRE(prlimit(node->pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

}  // namespace

ON_BOTH_STORES("the database is locked") {
  Cluster cluster(backend);
  sit_out(cluster, [&](auto&) { cluster.lock(); }, [&](auto&) { cluster.unlock(); });
}

TEST_CASE("SQLite: no file can grow, as on a full disk") {
  Cluster cluster(Backend::sqlite);
  // Room for the jobs' marks, and for no page of the database.
  sit_out(
      cluster, [](auto& nodes) { limit_file_size(nodes, 4000); },
      [](auto& nodes) { limit_file_size(nodes, RLIM_INFINITY); });
}

TEST_CASE("PostgreSQL: every write fails, as on a full disk") {
  Cluster cluster(Backend::postgres);
  sit_out(cluster, [&](auto&) { cluster.spoil("detent_nodes"); }, [&](auto&) { cluster.mend(); });
}

TEST_CASE("PostgreSQL: the server crashes, and starts again") {
  PostgresServer server;
  Cluster cluster(Backend::postgres, &server);
  sit_out(cluster, [&](auto&) { server.stop(SIGQUIT); }, [&](auto&) { server.start(); });
}

}  // namespace detent::test
