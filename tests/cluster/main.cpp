// These cases spend their time waiting out real leases, so each runs in a process of its own, side by side.
// With arguments, such as --test-case=PATTERN, they run one after another as in any other suite.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <iostream>

#include "support/postgres_server.hpp"

namespace {

[[noreturn]] void run_case(int number) {
  std::ostringstream report;
  doctest::Context context;
  context.setOption("first", number);
  context.setOption("last", number);
  context.setOption("minimal", true);
  context.setCout(&report);
  const int status = context.run();
  std::cout << report.str() << std::flush;
  std::_Exit(status);  // The shared server is the parent's to stop.
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) return doctest::Context(count, arguments).run();
  detent::test::PostgresServer::shared();
  std::vector<pid_t> cases;
  while (cases.size() < doctest::detail::getRegisteredTests().size()) {
    cases.push_back(fork());
    if (cases.back() == 0) run_case(static_cast<int>(cases.size()));
    // Starting takes the most work, so it is spread out.
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
  const auto failed = std::ranges::count_if(cases, [](pid_t one) {
    int status = 0;
    return one < 0 || waitpid(one, &status, 0) != one || status != 0;
  });
  std::cout << cases.size() << " cases, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
