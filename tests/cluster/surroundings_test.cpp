// What real installations have around the store: replicas, poolers, clocks and mounts.

#include "cluster.hpp"

namespace detent::test {
namespace {

/// A real PgBouncer in transaction mode, with one server session for all its clients.
class Pooler {
 public:
  Pooler(const PostgresServer& server, std::string_view more_settings = "") {
    folder_.write("users", "\"detent\" \"\"\n");
    folder_.write("pool.ini", fmt::format(R"(
[databases]
postgres = host=127.0.0.1 port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {}
unix_socket_dir =
auth_type = trust
auth_file = {}
pool_mode = transaction
default_pool_size = 2
{})",
                                          server.port(), port_, folder_ / "users", more_settings));
    if (geteuid() == 0) run_program({"chown", "postgres:", folder_.path()});
    process_.emplace(as_postgres({"/usr/sbin/pgbouncer", folder_ / "pool.ini"}), Launch{.dir = "/"});
    REQUIRE_MESSAGE(process_->says("process up"), process_->err());
  }

  std::string url() const { return fmt::format("postgresql://detent@127.0.0.1:{}/postgres", port_); }

 private:
  Scratch folder_;
  int port_ = LoopbackListener().port;
  std::optional<Process> process_;
};

}  // namespace

TEST_CASE("PostgreSQL: nodes work through a pooler in transaction mode, and leave nothing on its sessions") {
  Cluster cluster(Backend::postgres);
  const std::string schema = PostgresShell(cluster.database)("SELECT current_schema()");
  const Pooler pooler(PostgresServer::shared());
  const Words through{"--db", pooler.url() + "?schema=" + schema};
  cluster.declare(command_xml("tick", "every 500ms", marking()));
  cluster.node("a", through);
  cluster.node("b", through);
  std::vector<Trigger> burst(2000, {.task = "many", .schedule = "in 1ms"});
  for (std::size_t index = 0; index < burst.size(); ++index) burst[index].name = std::to_string(index);
  const std::vector<Task> many{{.name = "many", .class_name = "noop", .concurrency = Task::unlimited}};
  Control(through.back()).add(burst, many);
  cluster.expect({.target = "many", .statuses = {RunStatus::succeeded}, .limit = 3000}, "", burst.size());
  for (const char* node : {"a", "b"}) cluster.expect_firing("tick", node);
  cluster.check_promises("tick", 500ms);

  const PostgresShell first(pooler.url());
  const PostgresShell second(pooler.url());
  for (const PostgresShell* client : {&first, &second}) {
    CHECK((*client)("BEGIN; SELECT current_schema(), current_setting('enable_seqscan'), "
                    "(SELECT count(*) FROM pg_prepared_statements)") == "public|on|0");
  }
}

TEST_CASE("PostgreSQL: a search path that a pooler refuses or ignores picks no other store") {
  const Site site;
  for (const char* setting : {"", "ignore_startup_parameters = options"}) {
    const Pooler pooler(PostgresServer::shared(), setting);
    CHECK_HAS(
        site.detent({"add", "a", "--class", "noop", "--db", pooler.url() + "?options=-csearch_path%3Dmine"})
            .err,
        "?schema=NAME");
  }
}

TEST_CASE("PostgreSQL: after a failover that loses commits, a node joins again and goes on") {
  PostgresServer primary;
  Cluster cluster(Backend::postgres, &primary);
  cluster.declare(command_xml("tick", "every 500ms", marking()) + held_xml("long"));
  Process& node = cluster.node("a");
  cluster.expect_firing("tick");
  cluster.control().fire("long");
  cluster.expect("long", RunStatus::running);
  primary.make_replica();
  cluster.control().add(Task{.name = "lost", .class_name = "noop"});
  cluster.expect_firing("tick");
  primary.fail_over();

  CHECK(node.says("has lost its latest commits"));
  cluster.expect_firing("tick");
  cluster.release("long");
  cluster.expect("long", RunStatus::succeeded);
  CHECK(cluster.control().tasks().size() == 2);
  CHECK(cluster.states() == "a alive");
}

TEST_CASE("PostgreSQL: a step of the server's clock gets nobody taken for dead") {
  const Scratch folder;
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  std::filesystem::copy(CLOCK_AHEAD, folder / "clock.so");
  const PostgresServer server({"LD_PRELOAD=" + folder / "clock.so", "CLOCK_AHEAD_IF=" + folder / "step"});
  Cluster cluster(Backend::postgres, &server);
  cluster.declare(command_xml("tick", "every 500ms", marking()));
  cluster.node("a");
  cluster.node("b");
  // Until then, neither judges the other.
  cluster.expect(
      {.target = "tick", .statuses = {RunStatus::succeeded}, .since = cluster.control().now() + 13s});
  const Instant before = cluster.control().now();
  folder.write("step", "");
  cluster.expect({.target = "tick", .statuses = {RunStatus::succeeded}, .since = before + 5min + 4s});
  CHECK(PostgresShell(cluster.database)("SELECT state FROM detent_nodes") == "alive\nalive");
}

TEST_CASE("SQLite: a store that is mounted without its folder is refused") {
  const Site site;
  site.ok({"add", "a", "--class", "noop"});
  site.write("mounted.db", "");
  const Finished mounted = run_program(
      {"unshare", "--map-root-user", "--mount", "sh", "-c",
       "mount --bind tasks.db mounted.db && echo mounted && $0 list --db mounted.db", DETENT_PROGRAM},
      site.launch);
  if (!mounted.out.contains("mounted")) {
    MESSAGE("not tested: this machine allows no mount namespace");
    return;
  }
  CHECK_HAS(mounted.err, "mount its folder");
}

}  // namespace detent::test
