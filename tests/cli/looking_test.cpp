// list, runs and why.

#include "cli/objects.hpp"

#include <pty.h>

#include <array>

namespace detent::test {

TEST_CASE_FIXTURE(Site, "list lines up wide characters, and explains schedules") {
  ok({"add", "日程提醒", "0 9 * * MON-FRI", "--class", "noop"});
  ok({"add", "abcdefgh", "at 2099-03-02T09:00Z", "--class", "noop"});
  ok({"add", "by-hand", "--command", "true"});
  const std::string table = ok({"list"});
  CHECK_HAS(table, "NAME      TASK      STATE");
  CHECK_HAS(table, "日程提醒  日程提醒  active");
  CHECK_HAS(table, "abcdefgh  abcdefgh  active  Mon 2099-03-02 09:00:00 UTC");
  CHECK_HAS(table, Schedule::parse("0 9 * * MON-FRI").describe());
  CHECK_HAS(table, "only by hand");
  CHECK_HAS(table, "no scheduler is running");
  CHECK_HAS(ok({"list", "abcdefgh", "--zone", "Asia/Shanghai"}), "Mon 2099-03-02 17:00:00 CST");
  CHECK(fields(ok({"list", "--tasks", "--json"}), {"name", "command"}) ==
        "日程提醒 null, abcdefgh null, by-hand true");
  CHECK_HAS(refused({"list", "abcdefg"}), "did you mean");
  CHECK_HAS(refused({"list", "--service", "defualt"}), "did you mean 'default'");
}

TEST_CASE_FIXTURE(Site, "a table shows a page, and JSON shows everything") {
  ok({"add", "cancel", "--class", "noop"});
  std::vector<Trigger> orders;
  orders.reserve(1200);
  for (int i = 0; i < 1200; ++i)
    orders.push_back({.name = fmt::format("order-{}", i), .task = "cancel", .schedule = "in 1d"});
  store().add(orders);

  CHECK_HAS(ok({"list", "cancel"}), "the first 100; --all");
  CHECK_HAS(ok({"list", "cancel", "--all"}), "order-1199");
  const auto all = objects(ok({"list", "cancel", "--json"}));
  REQUIRE(all.size() == 1200);
  CHECK(all.back()["name"] == "order-1199");
  CHECK(objects(ok({"list", "--json", "--limit", "501"})).size() == 501);
  CHECK(objects(ok({"list", "--json", "--search", "ORDER-119"})).size() == 11);
}

TEST_CASE_FIXTURE(Site, "list and why show a task that no node can run") {
  ok({"add", "orphan", "@daily", "--class", "billing.Absent"});
  const auto scheduler = start();
  CHECK_HAS(ok({"list"}), "Problem with orphan");
  CHECK_HAS(ok({"why", "orphan"}), "billing.Absent");
  CHECK(fields(ok({"list", "--problems", "--json"}), {"name"}) == "orphan");
  CHECK(objects(ok({"why", "orphan", "--json"})).at(0).at("lines").size() > 1);
}

TEST_CASE_FIXTURE(Site, "runs filters the history, and shows each attempt's output") {
  ok({"add", "good", "--command", "echo fine"});
  ok({"add", "bad", "--command", "echo try $DETENT_ATTEMPT; exit 3", "--retries", "1", "--backoff", "10ms"});
  const auto scheduler = start();
  ok({"fire", "good", "--wait"});
  CHECK(detent({"fire", "bad", "--wait"}).status == 1);

  CHECK(fields(ok({"runs", "--json"}), {"task", "attempt", "status"}) ==
        "bad 2 failed, bad 1 failed, good 1 succeeded");
  CHECK(fields(ok({"runs", "--json", "--failed", "--limit", "1"}), {"task"}) == "bad");
  CHECK(fields(ok({"runs", "--json", "--status", "skipped,succeeded", "--output"}), {"output"}) == "fine\n");
  CHECK(objects(ok({"runs", "good", "--json", "--since", "1h"})).size() == 1);
  CHECK_HAS(ok({"runs", "--until", "1h ago"}), "no such runs");

  const std::string id = fields(ok({"runs", "bad", "--json", "--limit", "1"}), {"id"});
  CHECK(fields(ok({"runs", "--id", id, "--json"}), {"output"}) == "try 1\n, try 2\n");
  CHECK_HAS(ok({"runs", id}), "try 2");
  CHECK_HAS(refused({"runs", "--id", "999"}), "no run 999");
  CHECK_HAS(refused({"runs", "--status", "faild"}), "--status");
}

TEST_CASE_FIXTURE(Site, "runs --follow shows each run once, when it ends") {
  ok({"add", "quick", "--class", "noop"});
  ok({"add", "slow", "--command", "until [ -e go ]; do sleep 0.02; done"});
  const auto scheduler = start();
  ok({"fire", "quick", "--wait"});
  ok({"fire", "slow"});
  Process follower(program({"runs", "--follow", "--json"}), launch);
  const auto shown = [&](std::size_t count) {
    return eventually([&] { return lines_of(follower.out()).size() >= count; });
  };
  REQUIRE(shown(1));
  ok({"fire", "quick"});
  REQUIRE(shown(2));
  write("go", "");
  REQUIRE(shown(3));
  CHECK(fields(follower.out(), {"task", "status"}) == "quick succeeded, quick succeeded, slow succeeded");
}

TEST_CASE_FIXTURE(Site, "control characters in users' text reach neither the terminal nor the log") {
  const std::string nasty = "a\x1b[2J\a\xc2\x9b\x7f\rb";
  ok({"add", "print", "@daily", "--command", "printf %s \"$text\"; exit 1", "--param", "text=" + nasty,
      "--description", nasty});
  ok({"add", "say", "--class", "log", "--param", "message=" + nasty + "\nforged"});
  const auto scheduler = start();
  const std::string everything = detent({"fire", "print", "--wait"}).out + ok({"fire", "say", "--wait"}) +
                                 ok({"list", "print"}) + ok({"list", "--tasks", "--json"}) + ok({"runs"}) +
                                 ok({"runs", "--output", "--json"}) + ok({"why", "print"}) +
                                 refused({"why", nasty});
  scheduler->stop();
  CHECK_HAS(everything, R"(a\x1b[2J\x07\u009b\x7f\x0db)");
  CHECK_HAS(scheduler->out(), R"(b\nforged)");
  CHECK((everything + scheduler->out()).find_first_of("\x1b\a\x9b\x7f\r") == std::string::npos);
}

TEST_CASE_FIXTURE(Site, "a terminal gets colour, unless NO_COLOR is set") {
  const auto on_terminal = [&](const char* setting) {
    int screen = -1;
    int line = -1;
    REQUIRE(openpty(&screen, &line, nullptr, nullptr, nullptr) == 0);
    launch.out = line;
    launch.env.emplace_back(setting);
    ok({"next", "@daily"});
    std::array<char, 16> start{};
    CHECK(::read(screen, start.data(), start.size()) > 0);
    close(line);
    close(screen);
    return start.front() == '\x1b';
  };
  CHECK(on_terminal("TERM=xterm"));
  CHECK_FALSE(on_terminal("NO_COLOR=1"));
}

}  // namespace detent::test
