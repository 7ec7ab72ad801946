#include <set>

#include "rig.hpp"

namespace detent::test {

TEST_CASE("a retry keeps its run's parameters and key") {
  Rig rig;
  std::vector<std::pair<std::string, std::string>> seen;
  rig->register_function("pay", [&](JobContext& context) {
    seen.emplace_back(context.params().at("amount"), context.idempotency_key());
    context.fail("declined");
  });
  rig.add("pay", "in 0s", {.class_name = "pay", .retries = 1}, {.params = {{"amount", "10"}}});
  rig->run_due();
  rig->replace(Trigger{.task = "pay", .schedule = "in 0s", .zone = "UTC", .params = {{"amount", "99"}}});
  rig->run_for(1h);
  REQUIRE(seen.size() == 2);
  CHECK(seen[1].first == "10");
  CHECK(seen[1].second == seen[0].second);
  CHECK(rig->runs({}).at(0).params == Params{{"amount", "10"}});
}

TEST_CASE("no two runs share a key, in one store or in two") {
  std::set<std::string> keys;
  for (int store = 0; store < 2; ++store) {
    Rig rig;
    rig.add("load", "every 1m repeat 1");
    rig.add("report", "after load");
    rig->fire("load");
    rig->run_for(5min);
    for (const Run& run : rig->runs({})) keys.insert(run.key);
  }
  CHECK(keys.size() == 12);
}

TEST_CASE("a backfill's followers have their parents' times, whatever the overlap and today's calendar") {
  Rig rig;
  rig->replace(NamedCalendar{.name = "noon", .rules = "cron * 12 * * *"});
  rig.add("load", "30 * * * *", {.class_name = "noop"});
  rig.add("report", "after load", {.class_name = "slow", .overlap = Overlap::skip}, {.calendar = "noon"});
  rig->backfill("load", utc("2027-03-01T09:00:00Z"), rig->now());
  rig->run_for(10min);
  CHECK(rig.ran() == "09:30:00 10:30:00 11:30:00");
}

TEST_CASE("followers obey overlap=skip, and alerts do not") {
  Rig rig;
  rig.add("load", "every 20s repeat 2", {.class_name = "fail"});
  rig.add("report", "after load finished", {.class_name = "slow", .overlap = Overlap::skip});
  rig.add("alert", "after * failed", {.class_name = "slow", .overlap = Overlap::skip});
  rig->run_for(10min);
  CHECK(rig.history("report") == "succeeded/after skipped/after skipped/after");
  CHECK(rig.history("alert") == "succeeded/alert succeeded/alert succeeded/alert");
}

TEST_CASE("overlap=replace never cancels a backfill") {
  Rig rig;
  rig.add("load", "1 * * * *", {.class_name = "slow", .overlap = Overlap::replace});
  rig->run_for(30s);
  rig->backfill("load", utc("2027-03-01T11:00:00Z"), rig->now());
  rig->run_for(10min);
  CHECK(rig.history() == "succeeded/backfill succeeded");
}

TEST_CASE("jitter delays the start, and leaves the scheduled time alone") {
  Rig rig;
  rig.add("nightly", "daily 23:55", {}, {.jitter = 6h});
  rig->run_for(24h);
  CHECK(rig.ran() == "23:55:00");
  const Run run = rig->runs({}).at(0);
  CHECK(run.started_time > run.scheduled_time);
  CHECK(run.started_time == run.ready_time);
  CHECK(rig->missing_times("nightly", utc("2027-03-01T00:00:00Z"), rig->now()).empty());
}

TEST_CASE("work that is finished after a timeout has succeeded, unless the job may have heeded the stop") {
  Rig rig;
  rig->register_function("deaf", [&](JobContext&) { rig.clock->sleep_for(1min); });
  rig->register_function("done", [&](JobContext& context) {
    rig.clock->sleep_for(1min, context.stop_token());
    context.succeed();
  });
  for (const char* name : {"deaf", "done", "slow"})
    rig.add(name, "in 0s", {.class_name = name, .timeout = 10s});
  rig->run_for(5min);
  CHECK(rig.history("deaf") == "succeeded");
  CHECK(rig.history("done") == "succeeded");
  CHECK(rig->runs({.target = "slow"}).at(0).status == RunStatus::timed_out);
}

TEST_CASE("a catch-up waits for a calendar with a time of day, and not for one of whole days") {
  Rig rig;
  rig->replace(NamedCalendar{.name = "nights", .rules = "cron * 0-8,18-23 * * *"});
  rig->replace(NamedCalendar{.name = "holiday", .rules = "dates 2027-03-02"});
  rig.add("office", "daily 17:00", {}, {.calendar = "nights"});
  rig.add("workday", "daily 16:00", {}, {.calendar = "holiday"});
  rig.restart_after(15h);
  rig->run_for(5h);
  CHECK(rig.ran() == "16:00:00");
  rig->run_for(2h);
  CHECK(rig.ran() == "17:00:00");
  CHECK(rig->runs({.target = "office"}).at(0).started_time == utc("2027-03-02T09:00:00Z"));
}

}  // namespace detent::test
