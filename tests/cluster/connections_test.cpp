// One node's connection fails at the worst moment.

#include "cluster.hpp"
#include "proxy.hpp"

namespace detent::test {
namespace {

constexpr const char* claim_statement = "INSERT INTO detent_live";
constexpr const char* finish_statement = "INSERT INTO detent_past";

/// Node a hangs with the write lock held, and b goes on. In the end a gives up on its connection.
void hang_in_a_transaction(Proxy::Fault fault, const char* statement) {
  Cluster cluster(Backend::postgres);
  Proxy proxy(cluster.database);
  cluster.declare(command_xml("tick", "every 1s", marking(), R"(concurrency="9")"));
  Process& a = cluster.node("a", {"--db", proxy.url()});
  cluster.node("b");
  proxy.arm(fault, statement, statement);
  REQUIRE(in_time([&] { return proxy.has_struck(); }));
  const Instant hung = cluster.control().now();
  CHECK((*cluster.expect_firing("tick", "b").started_time - hung).count() < 10'000);

  CHECK(in_time([&] { return has(a.out(), "has not answered"); }, 60s));
  cluster.expect_firing("tick", "a");
  CHECK(cluster.control().runs({.statuses = {RunStatus::interrupted, RunStatus::skipped}}).empty());
  cluster.check_promises("tick", 1s);
}

}  // namespace

TEST_CASE("PostgreSQL: a connection that is cut during a commit loses and repeats nothing") {
  Cluster cluster(Backend::postgres);
  Proxy proxy(cluster.database);
  cluster.declare(command_xml("tick", "every 400ms", marking("sleep 0.05")));
  cluster.node("a", {"--db", proxy.url()});
  for (const bool has_company : {false, true}) {
    if (has_company) cluster.node("b");
    for (const auto fault : {Proxy::Fault::cut_before, Proxy::Fault::cut_after}) {
      for (const char* statement : {claim_statement, finish_statement}) {
        proxy.arm(fault, statement, "COMMIT");
        REQUIRE(in_time([&] { return proxy.has_struck(); }));
        cluster.expect_firing("tick");
      }
    }
  }
  cluster.check_promises("tick", 400ms);
  CHECK(cluster.control().runs({.statuses = {RunStatus::interrupted, RunStatus::skipped}}).empty());
}

TEST_CASE("PostgreSQL: a connection that hangs between two round trips does not keep the lock") {
  hang_in_a_transaction(Proxy::Fault::hang_after, "pg_advisory_xact_lock");
}

TEST_CASE("PostgreSQL: a connection that hangs in the middle of a round trip does not keep the lock") {
  hang_in_a_transaction(Proxy::Fault::hang_before, "COMMIT");
}

}  // namespace detent::test
