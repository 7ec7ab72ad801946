// Commands that behave badly, under the real program.

#include "cli/objects.hpp"

namespace detent::test {

TEST_CASE_FIXTURE(Site, "a command that ignores TERM times out, leaves no descendant, and runs again") {
  declare(command_xml("stubborn", "every 200ms",
                      "[ -e pid ] && exit; trap '' TERM; sleep 999 & echo $! > pid; wait",
                      "timeout='500ms'"));
  const auto scheduler = start();
  const pid_t descendant = await_pid("pid");
  await("stubborn", RunStatus::timed_out);
  CHECK(eventually([&] { return !is_alive(descendant); }));
  await("stubborn", RunStatus::succeeded);
}

TEST_CASE_FIXTURE(Site, "a gigabyte of output is capped and marked, in flat memory") {
  declare(command_xml("loud", "every 1h",
                      R"(printf 'first\377'; head -c 1G /dev/zero; printf '\376last'; exit 3)"));
  const auto scheduler = start();
  CHECK_HAS(await("loud", RunStatus::failed).front().message, "3");
  const std::string status = read_file(fmt::format("/proc/{}/status", scheduler->pid()));
  const long peak_kilobytes = std::stol(status.substr(status.find("VmHWM:") + 6));
  CHECK(peak_kilobytes < 500'000);

  const std::string output = fields(ok({"runs", "--output", "--json"}), {"output"});
  CHECK(output.size() < 4 * limits::output_bytes);
  CHECK(output.starts_with("first\uFFFD"));
  CHECK(output.ends_with("\uFFFDlast"));
  CHECK(has(output, "bytes"));
}

TEST_CASE_FIXTURE(Site, "after kill -9 a command is interrupted, its processes are gone, and it runs again") {
  declare(command_xml("nap", "every 200ms", "[ -e pid ] && exit; sleep 50 & echo $! > pid; wait"));
  const auto first = start();
  const pid_t sleeper = await_pid("pid");
  first->stop(SIGKILL);
  const auto second = start();
  await("nap", RunStatus::succeeded);
  CHECK_FALSE(is_alive(sleeper));
  CHECK(fields(ok({"runs", "--failed", "--json"}), {"status"}) == "interrupted");
}

TEST_CASE_FIXTURE(Site, "fifty sleeping commands hold up no other job") {
  std::string members = noop_xml("tick", "every 50ms");
  for (int i = 0; i < 50; ++i) members += command_xml(fmt::format("nap{}", i), "every 1h", "exec sleep 500");
  declare(members);
  const auto scheduler = start({"--threads", "1", "--shutdown-timeout", "1ms"});
  const Control control = store();
  const auto napping = [&] { return control.runs({.statuses = {RunStatus::running}}).size() >= 50; };
  REQUIRE(eventually(napping));
  const Instant since = control.now();
  CHECK(eventually(
      [&] { return control.runs({.statuses = {RunStatus::succeeded}, .since = since}).size() >= 5; }));
  CHECK(napping());
  CHECK(scheduler->stop() == 0);
}

}  // namespace detent::test
