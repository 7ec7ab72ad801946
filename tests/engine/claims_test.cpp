// What the store grants, and what becomes of claims that are made ahead of their times.

#include <sys/wait.h>
#include <unistd.h>

#include "rig.hpp"
#include "store/firing/claim.hpp"
#include "store/job_store.hpp"
#include "support/process.hpp"

namespace detent::test {
namespace {

TEST_CASE("the store grants no more than a task's limit, whatever nodes ask for") {
  Rig rig;
  rig->add(Task{.name = "job", .class_name = "record", .concurrency = 3});
  std::vector<store::Pick> picks(10);
  for (store::Pick& pick : picks) pick.entry = {store::Entry::Kind::queued, rig->fire("job"), 1};
  store::JobStore store(rig.store.location(), {}, [&] { return rig.clock->now(); }, {});
  const auto ask = [&](store::Id node, std::size_t first, std::size_t count) {
    store::Claimed claimed;
    store.write("", [&](store::Transaction& transaction) {
      claimed = store::claim(transaction, {.node = node, .horizon = transaction.now()},
                             std::span(picks).subspan(first, count));
    });
    return std::pair(claimed.attempts.size(), claimed.grants.empty() ? 0 : claimed.grants.front().slots);
  };

  CHECK(ask(1, 0, 2) == std::pair<std::size_t, std::int64_t>(2, 3));
  SUBCASE("another node gets what is left") {
    CHECK(ask(2, 2, 4) == std::pair<std::size_t, std::int64_t>(1, 1));
  }
  SUBCASE("it may queue more behind its one slot") {
    for (store::Pick& pick : picks) pick.in_turn = 2;
    CHECK(ask(2, 2, 4) == std::pair<std::size_t, std::int64_t>(3, 1));
  }
  CHECK(ask(3, 6, 4).first == 0);
}

TEST_CASE("a run that is claimed ahead starts at its time") {
  Rig rig({.plan_ahead = true});
  rig.add("job", "at 2027-03-01T12:00:01Z");
  rig->run_for(995ms);
  CHECK(rig.history() == "queued");
  CHECK(rig.ran() == "");
  rig->run_for(1s);
  CHECK(rig->runs().at(0).started_time == utc("2027-03-01T12:00:01Z"));
  CHECK(rig.history() == "succeeded");
}

TEST_CASE("a shutdown gives back what a manual clock has yet to reach") {
  Rig rig({.plan_ahead = true});
  rig.add("job", "at 2027-03-01T12:00:00.005Z");
  rig->start();
  REQUIRE(eventually([&] { return rig.history() == "queued"; }));
  rig->shutdown();
  CHECK(rig->runs().at(0).queued_until == utc("2027-03-01T12:00:00.005Z"));
}

TEST_CASE("a claim that is made ahead does not wait for a clock that has gone back") {
  Rig rig({.plan_ahead = true});
  SUBCASE("a fixed delay") { rig.add("job", "10s after each run"); }
  SUBCASE("a retry") { rig.add("job", "in 0s", {.class_name = "fail", .retries = 1, .backoff = {10s, 10s}}); }
  rig->run_for(9995ms);
  REQUIRE(rig.history() == Has("queued"));
  rig.ran();
  rig.clock->set(utc("2026-03-01T12:00:00Z"));
  rig->run_for(11s);
  CHECK(rig.ran() != "");
}

TEST_CASE("a retry that a dead node had claimed ahead keeps its backoff") {
  Rig rig;
  rig.add("job", "in 0s", {.class_name = "fail", .retries = 1, .backoff = {10s, 10s}});
  rig->run_for(9990ms);
  rig.scheduler.reset();
  const pid_t child = fork();
  if (child == 0) {
    rig.options.plan_ahead = true;
    const auto doomed = rig.node("doomed");
    doomed->run_due();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  rig.open();
  REQUIRE(rig->runs().at(0).node == "doomed");
  rig->run_for(1s);
  CHECK(rig->runs().at(0).started_time == utc("2027-03-01T12:00:10Z"));
}

}  // namespace
TEST_CASE("a claim that is given back is not late because the clock has gone back") {
  Rig rig({.plan_ahead = true});
  rig.add("job", "daily 13:00", {}, {.misfire = MisfirePolicy::skip});
  const Instant due = rig->now() + 1h;
  rig.clock->advance(1h - 1ms);
  rig->run_due();
  REQUIRE(rig.history() == "queued");
  rig->shutdown();
  // As if its node had been suspended, and had given it back only then.
  rig.store.sql("UPDATE detent_queued SET queued_at = queued_at + 600000");
  rig.clock->set(due + 5s);
  rig.restart_after(0s);
  rig->run_for(1s);
  CHECK(rig.history() == "succeeded");
}

}  // namespace detent::test
