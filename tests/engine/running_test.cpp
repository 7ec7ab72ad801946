#include <unistd.h>

#include "rig.hpp"

namespace detent::test {

TEST_CASE("a class is initialised once, before its first run") {
  struct Counting : Job {
    explicit Counting(std::string& calls) : calls(calls) {}
    void init(const Task& task) override {
      calls += "init(" + task.params.at("region") + ") ";
      if (calls.size() < 12) throw std::runtime_error("not yet");
    }
    void repeat(JobContext& context) override { calls += context.param("region") + " "; }
    std::string& calls;
  };
  Rig rig;
  std::string calls;
  rig->register_class("counting", [&] { return std::make_unique<Counting>(calls); });
  rig.add("report", "every 1m", {.class_name = "counting", .params = {{"region", "east"}}},
          {.params = {{"region", "west"}}});
  rig->run_for(2min);
  CHECK(calls == "init(east) init(east) west west ");
  CHECK(rig.history() == "failed succeeded succeeded");
  CHECK(rig->runs({.statuses = {RunStatus::failed}}).at(0).message == "not yet");
}

TEST_CASE("a job that throws harms no other, and not its own next time") {
  Rig rig({.threads = 1});
  rig->register_function("throw", [](JobContext&) { throw 42; });
  rig.add("bad", "every 1m", {.class_name = "throw"});
  rig.add("good", "every 1m");
  rig->run_for(1min);
  CHECK(rig.history("bad") == "failed failed");
  CHECK(rig.history("good") == "succeeded succeeded");
  CHECK(rig->triggers({.troubled = true}).at(0).trigger.name == "bad");
}

TEST_CASE("a job sees its run, and leaves output that is capped and valid") {
  Rig rig;
  rig->register_function("talk", [](JobContext& context) {
    context.note(context.trigger() + " " + std::to_string(context.fire_count()) + " " +
                 std::to_string(context.run_id()));
    context.write(std::string("first\0\xff", 7));
    for (int piece = 0; piece < 1000; ++piece) context.write(std::string(1000, '\xfe'));
    context.write("last");
  });
  rig.add("talk", "in 0s", {.class_name = "talk"});
  rig->run_due();
  const Run run = rig->runs({.with_output = true}).at(0);
  CHECK(run.message == "talk 1 " + std::to_string(run.id));
  CHECK(run.output.starts_with("first\uFFFD\uFFFD"));
  CHECK(run.output.ends_with("\uFFFDlast"));
  CHECK(run.output == Has("truncated: 1000011 bytes"));
  CHECK(run.output.size() <= limits::output_bytes);
}

TEST_CASE("a job's state is handed to the next run, through restarts") {
  Rig rig;
  const auto count = [](JobContext& context) {
    context.set_state(context.state() + std::string("%\0\xff", 3));
  };
  std::string seen;
  rig->register_function("count", count);
  rig.add("count", "every 1m", {.class_name = "count"});
  rig->run_for(1min);
  rig.restart_after(1min);
  rig->register_function("count", [&](JobContext& context) { seen = context.state(); });
  rig->run_due();
  CHECK(seen == std::string("%\0\xff%\0\xff", 6));
}

TEST_CASE("a task at its concurrency limit") {
  Rig rig;
  const auto every_40s = [&](Task task) {
    task.class_name = "slow";
    rig.add("busy", "every 40s", task);
    rig->run_for(100s);
  };
  SUBCASE("waits") {
    every_40s({});
    CHECK(rig.history() == "succeeded running");
    CHECK(rig->runs().front().started_time == utc("2027-03-01T12:01:00Z"));
    CHECK(rig.why("busy") == Has("waits for run 2"));
  }
  SUBCASE("skips") {
    every_40s({.overlap = Overlap::skip});
    CHECK(rig.history() == "succeeded skipped/overlap running");
  }
  SUBCASE("replaces") {
    every_40s({.overlap = Overlap::replace});
    CHECK(rig.history() == "cancelled cancelled running");
    CHECK(rig.ran() == "12:00:00 12:00:40 12:01:20");
  }
  SUBCASE("can be given more room") {
    every_40s({.concurrency = 2});
    CHECK(rig.history() == "succeeded succeeded running");
  }
}

TEST_CASE("a task that is full holds up no other, and a full pool takes the misfire rules") {
  Rig rig({.threads = 2});
  rig.add("hog", "every 10s", {.class_name = "slow"});
  rig.add("tick", "every 30s");
  rig->run_for(1min);
  for (const Run& run : rig->runs({.target = "tick"})) CHECK(run.started_time == run.scheduled_time);

  rig.add("other hog", "in 1s", {.class_name = "slow"});
  rig.add("patient", "every 1s delay 2s", {}, {.misfire = MisfirePolicy::skip});
  rig->run_for(30s);
  CHECK(rig->status().oldest_overdue == 28s);
  rig->run_for(31s);
  CHECK(rig.history("patient").starts_with("skipped/skip*60"));
}

TEST_CASE("a timeout asks the job to stop, and it keeps its slot until it does") {
  Rig rig;
  rig->register_function("deaf", [&](JobContext& context) {
    rig.clock->sleep_for(90s);
    CHECK(context.stop_token().stop_requested());
  });
  rig.add("heeds", "in 0s", {.class_name = "slow", .timeout = 10s});
  rig.add("deaf", "every 1m repeat 1", {.class_name = "deaf", .timeout = 10s});
  rig->run_for(3min);
  CHECK(rig->runs({.target = "heeds"}).at(0).finished_time == utc("2027-03-01T12:00:10Z"));
  CHECK(rig->runs({.target = "heeds"}).at(0).message == "timed out after 10s");
  CHECK(rig.history("deaf") == "timed_out timed_out");
  CHECK(rig->runs({.target = "deaf"}).at(0).started_time == utc("2027-03-01T12:01:30Z"));
}

TEST_CASE("retries back off, keep the run's id, survive a restart and hold no slot") {
  Rig rig;
  rig.add("flaky", "in 0s", {.class_name = "fail", .retries = 3, .backoff = Backoff::parse("10s..30s")});
  rig->run_for(5s);
  CHECK(rig.why("flaky") == Has("attempt 2 of run 1 starts at Mon 2027-03-01 12:00:10"));
  CHECK(rig->trigger("flaky").last_status == RunStatus::failed);
  rig.restart_after(1s);
  rig->run_for(1h);
  std::string attempts;
  for (const Run& run : rig->runs({.id = 1, .after = 0})) {
    attempts += std::to_string(run.attempt) + "@" + time_of_day(run.started_time.value_or(Instant())) + " ";
  }
  CHECK(attempts == "1@12:00:00 2@12:00:10 3@12:00:30 4@12:01:00 ");
  CHECK(rig.store.sql("SELECT count(*), min(id), max(id) FROM runs") == "4|1|1");
  CHECK(rig->trigger("flaky").fire_count == 1);
}

TEST_CASE("recover runs an interrupted run again, a bounded number of times") {
  Rig rig;
  rig.add("again", "in 0s", {.class_name = "slow", .recover = true});
  rig.add("once", "in 0s", {.class_name = "slow", .retries = 2});
  for (int restart = 0; restart < 6; ++restart) {
    rig->run_due();
    rig.restart_after(1s);
  }
  CHECK(rig.history("again") == "interrupted interrupted interrupted interrupted");
  CHECK(rig.history("once") == "interrupted");
}

TEST_CASE("uninstall ends a trigger until an operator resumes it") {
  Rig rig;
  Task task{.class_name = "done"};
  SUBCASE("from a class") {}
  SUBCASE("from a command") { task = {.command = "exit 99", .uninstall_status = 99}; }
  const auto start = [&] {
    rig->register_function("done", [](JobContext& context) { context.uninstall(); });
    rig.add("prize", "every 1m", task);
    rig->run_for(150s);
  };
  start();
  rig.restart_after(0s);
  rig->resume(Target::all());
  start();
  CHECK(rig.store.sql("SELECT state, fire_count, last_status FROM triggers") == "uninstalled|1|succeeded");
  CHECK(rig.why("prize") == Has("uninstalled by run 1"));
  rig->resume("prize");
  CHECK(rig->trigger("prize").next_fire_time == utc("2027-03-01T12:05:00Z"));
}

TEST_CASE("a follower runs after the outcome that it names, once the last attempt is over") {
  Rig rig;
  std::string heard;
  rig->register_function("hear", [&](JobContext& context) {
    heard += context.task().name + ":" + context.param("DETENT_AFTER_TASK") + ":" +
             context.param("DETENT_AFTER_STATUS") + " ";
  });
  rig.add("good", "in 0s");
  rig.add("bad", "in 1m", {.class_name = "fail", .retries = 1});
  rig.add("next", "after good succeeded", {.class_name = "hear"});
  rig.add("never", "after bad succeeded", {.class_name = "hear"});
  rig.add("alert", "after * failed", {.class_name = "hear"});
  rig->run_for(1h);
  CHECK(heard == "next:good:succeeded alert:bad:failed ");
  CHECK(rig->trigger("next").state == TriggerState::active);
}

TEST_CASE("alerts that fail do not start each other, and cycles are refused") {
  Rig rig;
  rig.add("bad", "in 0s", {.class_name = "fail"});
  rig.add("mail", "after * failed", {.class_name = "fail"});
  rig.add("page", "after * failed", {.class_name = "fail"});
  rig.add("tidy", "after mail finished", {.class_name = "fail"});
  rig->run_for(1min);
  CHECK(rig->runs().size() == 4);
  CHECK(refusal([&] { rig->add(Trigger{.name = "loop", .task = "mail", .schedule = "after tidy"}); }) ==
        Has(" -> "));
  CHECK(refusal([&] { rig->add(Trigger{.name = "slip", .task = "mail", .schedule = "after tidi"}); }) ==
        Has("'tidy'"));
  CHECK(rig->triggers().size() == 4);
}

TEST_CASE("a cycle is found through any number of tasks, and two paths to one task are none") {
  Rig rig;
  rig.add("a", "@daily");
  rig.add("b", "after a");
  rig.add("c", "after b");
  rig->add(Trigger{.name = "shortcut", .task = "c", .schedule = "after a"});
  rig->remove("shortcut");
  CHECK(refusal([&] { rig->reschedule("a", "after c"); }) == Has("a -> b -> c -> a"));
  rig->remove(Target::trigger("b"));
  rig->reschedule("a", "after c");
  CHECK(rig->trigger("a").state == TriggerState::active);
}

TEST_CASE("listeners hear of runs and may veto them, and one that throws harms nothing") {
  Rig rig;
  std::string heard;
  rig->listen({.started = [](const Run&) { throw std::runtime_error("oops"); },
               .finished = [](const Run&) { throw std::runtime_error("oops"); }});
  rig->listen({.allow = [](const Run& run) { return run.id != 2; },
               .started = [&](const Run& run) { heard += "+" + run.trigger; },
               .finished =
                   [&](const Run& run) {
                     heard += "=" + std::string(to_string(rig->runs({.id = run.id}).at(0).status)) + " ";
                   }});
  rig.add("t", "every 1m");
  rig->run_for(2min);
  CHECK(heard == "+t=succeeded =skipped +t=succeeded ");
  CHECK(rig.history() == "succeeded skipped/veto succeeded");
  CHECK(rig.log() == Has("a listener threw: oops"));
}

TEST_CASE("an allow listener that throws fails the attempt without running it") {
  Rig rig;
  rig->listen(
      {.allow = [](const Run& run) { return run.attempt > 1 ? true : throw std::runtime_error("down"); }});
  SUBCASE("a class") { rig.add("t", "in 1s", {.description = "ran", .class_name = "log", .retries = 1}); }
  SUBCASE("a command") { rig.add("t", "in 1s", {.command = "printf ran", .retries = 1}); }
  rig->run_for(1min);
  CHECK(rig.store.sql("SELECT status, message, output FROM runs ORDER BY attempt") ==
        "failed|an allow listener threw: down|\nsucceeded||ran");
}

TEST_CASE("a cancel reaches a node that has fallen behind the change feed") {
  Rig rig;
  rig.add("long", "every 1h", {.class_name = "slow"});
  rig->run_due();
  const auto other = rig.node("other");
  other->cancel(1);
  rig.store.sql("UPDATE detent_store SET last_change = last_change + 100000");
  other->run_due();  // Prunes the feed.
  CHECK(rig.store.sql("SELECT kind FROM detent_changes WHERE id < 100000") == "cancel");
  rig->run_due();
  CHECK(rig.history() == "cancelled");
}

TEST_CASE("a node runs only what it can, and what nobody can is shown") {
  Rig rig;
  rig.add("new", "every 1m", {.class_name = "Newer"});
  rig.add("far", "every 1m", {.host = "elsewhere"});
  rig.add("named", "every 1m", {.host = "MAIN"});
  rig.add("loopback", "every 1m", {.host = "127.0.0.1"});
  rig->run_for(10s);
  CHECK(rig.ran() == "12:00:00 12:00:00");
  CHECK(rig->trigger("new").problem == "no live node has the class 'Newer'");
  CHECK(rig.why("far") == Has("no live node is on host 'elsewhere'"));
  CHECK(rig->triggers({.troubled = true}).size() == 2);

  rig->register_function("Newer", [](JobContext&) {});
  const auto other = rig.node("elsewhere");
  other->run_due();
  rig->run_due();
  CHECK(rig.store.sql("SELECT task, node FROM runs WHERE task IN ('new', 'far') ORDER BY task") ==
        "far|elsewhere\nnew|main");
  CHECK(rig->triggers({.troubled = true}).empty());
}

TEST_CASE("two nodes run each time once, and share a task's limit") {
  Rig rig;
  const auto other = rig.node("other");
  rig.add("tick", "every 30s");
  rig.add("one", "in 0s", {.class_name = "slow"});
  rig->add(Trigger{.name = "two", .task = "one", .schedule = "in 0s"});
  rig->fire(Target::task("one"));
  for (int step = 0; step < 7; ++step) {
    (step % 2 == 0 ? *other : *rig.scheduler).run_due();
    (step % 2 == 0 ? *rig.scheduler : *other).run_due();
    CHECK(rig->runs({.target = Target::task("one"), .statuses = {RunStatus::running}}).size() ==
          (step < 6 ? 1 : 0));
    rig.clock->advance(30s);
  }
  CHECK(rig.store.sql("SELECT count(*), count(DISTINCT scheduled_time), count(DISTINCT node) FROM runs WHERE "
                      "task = 'tick'") == "7|7|2");

  rig->drain("other");
  other->run_due();
  CHECK(rig->trigger("tick").fire_count == 7);
  CHECK(rig->nodes().at(0).state == NodeInfo::State::draining);
}

TEST_CASE("a command gets its folder, shell and variables, and parameters stay text") {
  Rig rig;
  setenv("DETENT_TOKEN", "secret", 1);
  rig.add(
      "show", "in 0s",
      {.command =
           R"(echo "$DETENT_TASK $DETENT_ATTEMPT $DETENT_SCHEDULED_TIME $who $MODE ${DETENT_TOKEN-none}" $((2**3)) > out; echo oh >&2; exit 3)",
       .params = {{"who", "$(touch hacked)"}},
       .shell = "/bin/bash",
       .dir = rig.store.scratch().path(),
       .env = {{"MODE", "fast"}}});
  rig.add("lost", "in 0s", {.command = "true", .dir = "/no/such/folder"});
  rig.add("nobody", "in 0s", {.command = "true", .user = "no-such-user"});
  rig->run_due();
  unsetenv("DETENT_TOKEN");
  CHECK(rig.store.scratch().read("out") == "show 1 2027-03-01T12:00:00+00:00 $(touch hacked) fast none 8\n");
  CHECK(rig.store.sql("SELECT status, message, output FROM runs WHERE task = 'show'") ==
        "failed|exit status 3: oh|oh\n");
  CHECK(rig->runs({.target = "lost"}).at(0).message == Has("cannot enter the folder /no/such/folder"));
  CHECK(rig->runs({.target = "nobody"}).at(0).message == "there is no user 'no-such-user'");
}

TEST_CASE("a command runs as another user only if the scheduler may become one") {
  Rig rig;
  rig.add("who", "in 0s", {.command = "id -un", .dir = "/", .user = "daemon"});
  rig->run_due();
  CHECK(rig->runs({.with_output = true}).at(0).output ==
        Has(geteuid() == 0 ? "daemon\n" : "cannot become the user daemon"));
}

}  // namespace detent::test
