#include "cli/site.hpp"
#include "support/old_store.hpp"

namespace detent::test {

TEST_CASE_FIXTURE(Site, "commands that only read leave an older store as it is") {
  OldStore old;
  launch.env.push_back("DETENT_DB=" + old.location());
  const std::string bytes = read_file(old.location());
  CHECK_HAS(ok({"list"}), "shop/nightly");
  CHECK_HAS(ok({"runs"}), "no luck");
  CHECK_HAS(ok({"why", "hourly"}), "running on old");
  CHECK_HAS(ok({"nodes"}), "alive");
  CHECK_HAS(ok({"calendar", "list"}), "weekends");
  CHECK_HAS(detent({"pause", "hourly"}).err, "stop them first");
  CHECK((read_file(old.location()) == bytes));

  old.kill_node();
  CHECK_HAS(detent({"pause", "hourly"}).err, "migrated ");
}

TEST_CASE_FIXTURE(Site, "'run' waits for an older node, and can be stopped meanwhile") {
  OldStore old;
  const Words run = program({"run", "--db", old.location()});
  Process stopped(run, launch);
  REQUIRE(stopped.says("Waiting for them to exit"));
  CHECK(stopped.stop() == 0);
  CHECK(old.serves_old_release());

  Process node(run, launch);
  REQUIRE(node.says("old (pid "));
  old.kill_node();
  CHECK(node.says("is running"));
  CHECK(node.stop() == 0);
}

}  // namespace detent::test
