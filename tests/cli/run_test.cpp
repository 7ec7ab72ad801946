// `detent run`: its file, its log, its signals and its place in the system.

#include "cli/site.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <utility>

namespace detent::test {

namespace fs = std::filesystem;

constexpr const char* until_go = "touch started; until [ -e go ]; do sleep 0.02; done";

TEST_CASE_FIXTURE(Site, "the example fires at once, with its store beside it") {
  fs::create_directory(path() / "sub");
  fs::copy(DETENT_SOURCE_DIR "/examples/tasks.xml", path() / "sub");
  const auto scheduler = start({"sub/tasks.xml"});
  CHECK(scheduler->says("Hello from Detent"));
  CHECK(scheduler->says("succeeded   hello  run "));
  CHECK(scheduler->stop(SIGINT) == 0);
  CHECK_HAS(scheduler->out(), "created the store");
  CHECK(exists("sub/tasks.db"));
}

TEST_CASE_FIXTURE(Site, "the example plugin runs, and keeps its state through a restart") {
  fs::copy(DETENT_SOURCE_DIR "/examples/plugin/tasks.xml", path());
  fs::copy(GREETER_PLUGIN, path() / "greeter.so");
  CHECK_HAS(refused({"run"}), "example.Greeter");
  const auto first = start({"--plugin", "greeter.so"});
  CHECK(first->says("Hello, world! This is greeting 1."));
  CHECK(first->stop() == 0);
  const auto second = start({"--plugin", "greeter.so"});
  CHECK_FALSE(has(ok({"fire", "greet", "--wait"}), "greeting 1."));
  CHECK_HAS(refused({"run", "--plugin", "greeter.so", "--plugin", GREETER_PLUGIN}), "earlier plugin");
}

TEST_CASE_FIXTURE(Site, "a store runs alone, and obeys add") {
  launch.env.emplace_back("DETENT_DB=jobs.db");
  const auto scheduler = start();
  ok({"add", "soon", "in 10ms", "--command", "touch ran"});
  CHECK(eventually([&] { return exists("ran"); }));
}

TEST_CASE_FIXTURE(Site, "a file replaced during a long run is seen, and disturbs nothing else") {
  const std::string kept = command_xml("long", "every 1h", until_go) + noop_xml("tick", "every 50ms");
  declare(kept);
  fs::rename(path() / "tasks.xml", path() / "first.xml");
  fs::create_symlink("first.xml", path() / "tasks.xml");
  const auto scheduler = start();
  await("long", RunStatus::running);

  write("second.xml", "<tasks>" + kept + noop_xml("new", "every 1h") + "</tasks>");
  SUBCASE("by rename") { fs::rename(path() / "second.xml", path() / "tasks.xml"); }
  SUBCASE("by a symlink swap") {
    fs::create_symlink("second.xml", path() / "link");
    fs::rename(path() / "link", path() / "tasks.xml");
  }
  CHECK(scheduler->says("succeeded   new"));
  write("go", "");
  await("long", RunStatus::succeeded);
  scheduler->stop();

  CHECK(store().runs({.target = "long"}).size() == 1);
  const auto ticks = store().runs({.target = "tick", .limit = 10'000});
  REQUIRE(ticks.size() > 1);
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    CHECK((ticks[i - 1].scheduled_time - ticks[i].scheduled_time).count() == 50);
  }
}

TEST_CASE_FIXTURE(Site, "a bad file at reload leaves the old schedule, and shows in the log and in list") {
  declare(noop_xml("tick", "every 50ms"));
  const std::string good = read("tasks.xml");
  const auto scheduler = start();
  SUBCASE("half written") { write("tasks.xml", good.substr(0, good.size() / 2)); }
  SUBCASE("empty") { write("tasks.xml", ""); }
  SUBCASE("wrong") { declare(noop_xml("tick", "every blue moon")); }
  scheduler->signal(SIGHUP);
  CHECK(scheduler->says("tasks.xml:"));
  CHECK(eventually([&] { return has(ok({"list"}), "the old schedule goes on"); }));
  const auto fired = store().trigger("tick").fire_count;
  CHECK(eventually([&] { return store().trigger("tick").fire_count > fired + 1; }));

  write("tasks.xml", good);
  scheduler->signal(SIGHUP);
  CHECK(eventually([&] { return !has(ok({"list"}), "Problem"); }));
}

TEST_CASE_FIXTURE(Site, "a restart keeps pauses and phases, and a bad file at start changes nothing") {
  declare(noop_xml("held", "every 50ms") + noop_xml("weekly", "every 7d delay 1h"));
  start()->stop();
  ok({"pause", "held"});
  const std::string before = ok({"list", "--json"});
  start()->stop(SIGKILL);
  declare(noop_xml("held", "every 1s") + "<oops/>");
  refused({"run"});
  CHECK(ok({"list", "--json"}) == before);
  CHECK(store().trigger("held").state == TriggerState::paused);
}

TEST_CASE_FIXTURE(Site, "a misfire is logged with its rule") {
  ok({"add", "late", "every 1h", "--class", "noop"});
  const auto scheduler = start({"--grace", "0s"});
  CHECK(scheduler->says("late, short-delay (less than 2m late): runs now for "));
}

TEST_CASE_FIXTURE(Site, "a stop waits for the jobs under way, and says which") {
  declare(command_xml("long", "every 1h", until_go));
  const auto scheduler = start();
  REQUIRE(eventually([&] { return exists("started"); }));
  scheduler->signal(SIGTERM);
  REQUIRE(scheduler->says("waiting for 1 job: long (run "));
  RunStatus outcome = RunStatus::succeeded;
  SUBCASE("to their end") { write("go", ""); }
  SUBCASE("until a second signal") {
    scheduler->signal(SIGINT);
    outcome = RunStatus::interrupted;
  }
  CHECK(scheduler->wait() == 0);
  CHECK(store().runs().at(0).status == outcome);
}

TEST_CASE_FIXTURE(Site, "a class that ignores its stop token cannot keep the program from exiting") {
  ok({"add", "deaf", "every 1h", "--class", "probe.Mark", "--param", "sleep=100000"});
  const auto scheduler = start({"--plugin", PROBE_PLUGIN, "--shutdown-timeout", "50ms"});
  REQUIRE(eventually([&] { return exists("marks"); }));
  scheduler->signal(SIGTERM);
  REQUIRE(scheduler->says("Interrupting 1 job: deaf"));
  CHECK(scheduler->stop() == 1);
  CHECK(start()->says("interrupted deaf"));
}

TEST_CASE_FIXTURE(Site, "under heavy load the log sums up, and still shows failures") {
  ok({"add", "work", "--class", "noop", "--concurrency", "unlimited"});
  std::vector<Trigger> burst;
  burst.reserve(3000);
  for (int i = 0; i < 3000; ++i)
    burst.push_back({.name = fmt::format("t{}", i), .task = "work", .schedule = "every 1h"});
  store().add(burst);
  ok({"add", "bad", "every 1h", "--command", "exit 7", "--priority", "1"});
  const auto scheduler = start();
  CHECK(scheduler->says("failed      bad"));
  CHECK(eventually(
      [&] { return store().runs({.statuses = {RunStatus::succeeded}, .limit = 3000}).size() == 3000; }));
  scheduler->stop();

  int told = 0;
  for (const auto& line : lines_of(scheduler->out())) {
    if (has(line, "succeeded   t")) ++told;
    if (has(line, "one by one: ")) told += std::stoi(line.substr(line.rfind(": ") + 2));
  }
  CHECK_HAS(scheduler->out(), "summary");
  CHECK(told == 3000);
}

TEST_CASE_FIXTURE(Site, "an output that is blocked or closed stops nothing") {
  ok({"add", "tick", "every 10ms", "--class", "noop"});
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  SUBCASE("blocked") {
    const std::string filling(fcntl(ends[1], F_GETPIPE_SZ), 'x');
    REQUIRE(::write(ends[1], filling.data(), filling.size()) > 0);
  }
  SUBCASE("closed") { close(std::exchange(ends[0], -1)); }
  Launch piped = launch;
  piped.out = ends[1];
  Process scheduler(program({"run"}), piped);
  await("tick", RunStatus::succeeded, 10);
  CHECK(scheduler.stop() == 0);
  for (const int end : ends) close(end);
}

TEST_CASE_FIXTURE(Site, "what the parent left ignored or blocked does not reach jobs") {
  ok({"add", "probe", "--command", "yes | head -n 1; exit 5"});
  Process scheduler(
      {"sh", "-c", "exec env --ignore-signal=CHLD,PIPE --block-signal=TERM \"$0\" run <&-", DETENT_PROGRAM},
      launch);
  ok({"fire", "probe"});
  const Run run = await("probe", RunStatus::failed).front();
  CHECK_HAS(run.message, "5");
  CHECK(run.output == "y\n");
  CHECK(scheduler.stop() == 0);
}

TEST_CASE_FIXTURE(Site, "systemd hears when it is ready and when it stops") {
  const int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_un address{.sun_family = AF_UNIX};
  (*this / "notify").copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  const auto heard = [&] {
    std::array<char, 64> state{};
    eventually([&] { return recv(listener, state.data(), state.size() - 1, MSG_DONTWAIT) > 0; });
    return std::string(state.data());
  };
  launch.env.push_back("NOTIFY_SOCKET=" + *this / "notify");
  ok({"add", "probe", "--command", "echo \"[$NOTIFY_SOCKET]\""});
  const auto scheduler = start({"--shutdown-timeout", "5m", "--shutdown-timeout", "1h"});
  CHECK(heard() == "READY=1");
  CHECK_HAS(ok({"fire", "probe", "--wait"}), "[]");
  scheduler->stop();
  CHECK(heard() == "STOPPING=1");
  CHECK(heard() == "EXTEND_TIMEOUT_USEC=3630000000");
  close(listener);
}

TEST_CASE_FIXTURE(Site, "as PID 1 it reaps orphans, keeps exit statuses, and obeys SIGTERM") {
  Words container{"unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc", "true"};
  if (run_program(container).status != 0) {
    MESSAGE("not tested: this machine allows no PID namespace");
    return;
  }
  container.back() = DETENT_PROGRAM;
  container.emplace_back("run");
  ok({"add", "orphan", "every 1h", "--command",
      "(sleep 0.05 & echo $! > pid); while [ -e /proc/$(cat pid) ]; do sleep 0.02; done; exit 5"});
  Process scheduler(container, launch);
  CHECK_HAS(await("orphan", RunStatus::failed).front().message, "5");
  ok({"add", "stop", "in 1ms", "--command", "kill -TERM 1"});
  CHECK(scheduler.wait() == 0);
  CHECK_HAS(scheduler.out(), "Stopped");
}

}  // namespace detent::test
