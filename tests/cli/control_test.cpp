// The commands that change a store.

#include "cli/objects.hpp"

namespace detent::test {

TEST_CASE_FIXTURE(Site, "add announces a new store, and takes it from --db, then DETENT_DB") {
  const Words add{"add", "tick", "@daily", "--class", "noop"};
  CHECK_HAS(detent(add).err, "Created the store");
  CHECK(std::filesystem::status(*this / "tasks.db").permissions() == std::filesystem::perms(0600));
  CHECK(detent(add).err.empty());
  CHECK_HAS(ok(add), "Already there");

  launch.env.emplace_back("DETENT_DB=other.db");
  ok({"add", "tock", "@daily", "--class", "noop"});
  CHECK(fields(ok({"list", "--json"}), {"name"}) == "tock");
  CHECK(fields(ok({"list", "--json", "--db", "tasks.db"}), {"name"}) == "tick");
}

TEST_CASE_FIXTURE(Site, "add stores every option") {
  const auto add = [&](const std::string& options) {
    const auto result = run_program({"sh", "-c", "\"$0\" add " + options, DETENT_PROGRAM}, launch);
    REQUIRE_MESSAGE(result.status == 0, result.err);
  };
  add("ops/backup --command ./backup.sh --concurrency unlimited --overlap skip --timeout 1h --retries 3 "
      "--backoff 10s..1m "
      "--recover --host web-1 --shell /bin/bash --dir sub --user nobody --env A=b=c --env B= "
      "--uninstall-status 9 "
      "--param p=1 --description Nightly");
  CHECK(
      fields(ok({"list", "--tasks", "--json"}),
             {"service", "concurrency", "overlap", "timeout", "retries", "backoff", "recover", "host",
              "shell", "dir", "user", "env", "uninstall_status", "params", "description"}) ==
      fmt::format(
          R"(ops unlimited skip 1h 3 10s..1m true web-1 /bin/bash {} nobody {{"A":"b=c","B":""}} 9 {{"p":"1"}} Nightly)",
          *this / "sub"));

  add("nightly 'daily 02:30' --task backup --zone Asia/Tokyo --priority -2 --start 2090-01-01 --end "
      "2091-01-01 "
      "--misfire fire-all --jitter 5m --param p=2");
  CHECK(fields(ok({"list", "--json"}),
               {"service", "task", "zone", "priority", "start", "misfire", "jitter", "params"}) ==
        R"(ops backup Asia/Tokyo -2 2089-12-31T15:00:00+00:00 fire-all 5m {"p":"2"})");

  add("call --url http://a.invalid/ --url http://b.invalid/ --method post --header 'Accept: a/b' --body hi");
  CHECK(
      fields(ok({"list", "call", "--tasks", "--json"}), {"http"}) ==
      R"({"body":"hi","headers":{"Accept":"a/b"},"method":"POST","urls":["http://a.invalid/","http://b.invalid/"]})");
}

TEST_CASE_FIXTURE(Site, "a refused change changes nothing") {
  ok({"add", "tick", "@daily", "--class", "noop"});
  const std::string before = ok({"list", "--json"});
  CHECK_HAS(refused({"add", "tick", "@hourly", "--class", "noop"}), "tick");
  CHECK_HAS(refused({"add", "tock", "@hourly", "--task", "tik"}), "did you mean");
  CHECK_HAS(refused({"add", "tick", "@daily", "--replace", "--timeout", "1s"}),
            "--command, --class or --url");
  CHECK_HAS(refused({"add", "tock", "--class", "noop", "--priority", "9"}), "SCHEDULE");
  CHECK_HAS(refused({"add", "tock", "--class", "noop", "--param", "novalue"}), "NAME=VALUE");
  CHECK_HAS(refused({"add", "tock", "--class", "noop", "--env", "A=1"}), "need --command");
  CHECK_HAS(refused({"add", "tock", "--command", "true", "--body", "hi"}), "need --url");
  refused({"reschedule", "tick", "0 0 31 2 *"});
  refused({"pause"});
  refused({"pause", ""});
  refused({"pause", "tick", "--all"});
  refused({"remove", "--service", "default"});
  CHECK(ok({"list", "--json"}) == before);
}

TEST_CASE_FIXTURE(Site, "triggers are replaced, rescheduled, paused, resumed and removed") {
  ok({"add", "a/tick", "@daily", "--class", "noop"});
  ok({"add", "a/extra", "@daily", "--task", "tick"});
  ok({"add", "b/tock", "@daily", "--class", "noop"});
  const auto states = [&] { return fields(ok({"list", "--json"}), {"state"}); };

  CHECK_HAS(ok({"add", "b/tock", "@hourly", "--class", "noop", "--replace"}), "Replaced");
  CHECK_HAS(ok({"reschedule", "extra", "at 2099-03-02T09:00", "--zone", "Asia/Tokyo"}),
            "Mon 2099-03-02 00:00:00 UTC");
  ok({"pause", "tick", "--trigger"});
  CHECK(states() == "paused, active, active");
  ok({"pause", "--service", "a"});
  CHECK(states() == "paused, paused, active");
  ok({"pause", "--all"});
  ok({"resume", "--service", "a"});
  CHECK(states() == "paused, paused, paused");
  ok({"resume", "--all"});
  CHECK(states() == "paused, active, active");
  CHECK_HAS(detent({"remove", "tick", "--task"}).err, "--discard");
  CHECK(fields(ok({"remove", "tick", "--task", "--discard", "--json"}), {"triggers", "in_time"}) == "2 true");
  CHECK(states() == "removed, removed, active");
}

TEST_CASE_FIXTURE(Site, "calendars are set, listed and removed") {
  ok({"add", "work", "--class", "noop"});
  ok({"calendar", "set", "off", "dates 2099-03-02"});
  CHECK_HAS(ok({"add", "work", "daily 09:00", "--start", "2099-03-02", "--calendar", "off"}),
            "2099-03-03 09:00");
  CHECK(fields(ok({"calendar", "list", "--json"}), {"name"}) == "off");
  refused({"calendar", "set", "off", "whenever"});
  refused({"calendar", "remove", "off"});
  ok({"remove", "work"});
  ok({"calendar", "remove", "off"});
  CHECK_HAS(ok({"calendar", "list"}), "no calendars");
}

TEST_CASE_FIXTURE(Site, "a run is fired with parameters, cancelled and redone") {
  ok({"add", "greet", "--command", "echo \"$who\"", "--param", "who=all"});
  ok({"add", "nap", "--command", "sleep 50"});
  const std::string queued = fields(ok({"fire", "greet", "--json"}), {"id"});
  CHECK_HAS(ok({"cancel", queued}), "before it started");

  const auto scheduler = start();
  CHECK_HAS(ok({"fire", "greet", "--param", "who=$(touch x)", "--wait"}), "$(touch x)\n");
  CHECK(fields(ok({"redo", queued, "--wait", "--json"}), {"id", "attempt", "output"}) == queued + " 2 all\n");

  ok({"fire", "nap"});
  const std::string napping = std::to_string(await("nap", RunStatus::running).front().id);
  refused({"redo", napping});
  CHECK_HAS(ok({"cancel", napping}), "to stop");
  await("nap", RunStatus::cancelled);
}

TEST_CASE_FIXTURE(Site, "nothing waits for a scheduler that is not there") {
  ok({"add", "report", "daily 09:00", "--class", "noop"});
  CHECK_HAS(ok({"backfill", "report", "--from", "2020-01-01", "--to", "2020-01-04"}),
            "no scheduler is running");
  const Finished waited = detent({"fire", "report", "--wait"});
  CHECK(waited.status == 1);
  CHECK_HAS(waited.err, "no scheduler is running");
  CHECK(objects(ok({"runs", "--status", "queued", "--json"})).size() == 4);
}

TEST_CASE_FIXTURE(Site, "backfill says how many, runs them in order, and leaves out those that ran") {
  ok({"add", "report", "daily 09:00", "--command", "echo $DETENT_SCHEDULED_TIME | cut -c1-10 >> days"});
  const auto scheduler = start();
  CHECK_HAS(ok({"backfill", "report", "--from", "2020-01-02", "--to", "2020-01-03"}), "[1/1]");
  CHECK(
      objects(ok({"backfill", "report", "--from", "2020-01-01", "--to", "2020-01-05", "--dry-run", "--json"}))
          .size() == 3);
  const std::string output = ok({"backfill", "report", "--from", "2020-01-01", "--to", "2020-01-05"});
  CHECK(output.starts_with("report has 3 times"));
  CHECK_HAS(output, "3 of 3 succeeded");
  CHECK(read("days") == "2020-01-02\n2020-01-01\n2020-01-03\n2020-01-04\n");
}

TEST_CASE_FIXTURE(Site, "nodes shows who is alive, and a drained node takes no work") {
  ok({"add", "job", "--class", "noop"});
  const auto one = start({"--node", "one"});
  const auto two = start({"--node", "two"});
  const auto states = [&] { return fields(ok({"nodes", "--json"}), {"name", "state"}); };
  CHECK(states() == "one alive, two alive");
  CHECK_HAS(refused({"drain", "three"}), "three");

  ok({"drain", "one", "--wait"});
  CHECK(states() == "one draining, two alive");
  CHECK(fields(ok({"fire", "job", "--wait", "--json"}), {"node"}) == "two");
  two->stop(SIGKILL);
  ok({"drain", "one", "--undo"});
  CHECK(states() == "one alive, two dead");
  CHECK(fields(ok({"fire", "job", "--wait", "--json"}), {"node"}) == "one");
}

TEST_CASE_FIXTURE(Site, "a pause tells its end and its reason, and skip leaves a record") {
  ok({"add", "pay", "at 2099-03-02T09:00", "--class", "noop"});
  CHECK_HAS(ok({"pause", "--all", "--until", "2099-01-01", "--reason", "year end"}), "until Thu 2099-01-01");
  ok({"pause", "pay", "--until", "in 2h"});
  CHECK_HAS(ok({"resume", "pay"}), "year end");
  CHECK_HAS(refused({"pause", "pay", "--until", "2h ago"}), "must end in the future");
  CHECK_HAS(ok({"skip", "pay"}), "2099-03-02 09:00");
  CHECK(fields(ok({"runs", "--json"}), {"status", "rule"}) == "skipped operator");
}

TEST_CASE_FIXTURE(Site, "redo takes the failures since a time, and a success only again") {
  ok({"add", "pay", "--command", "test -e mended"});
  const auto node = start();
  CHECK(detent({"fire", "pay", "--wait"}).status == 1);
  write("mended", "");
  ok({"redo", "--failed", "--since", "1h", "--dry-run"});
  CHECK(fields(ok({"runs", "--json"}), {"status"}) == "failed");
  ok({"redo", "--failed", "pay", "--since", "1h"});
  await("pay", RunStatus::succeeded);
  CHECK(ok({"runs", "--failed", "--json"}).empty());
  CHECK_HAS(detent({"redo", "1"}).err, "--again");
  ok({"redo", "1", "--again", "--wait"});
}

}  // namespace detent::test
