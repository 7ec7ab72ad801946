// The program on PostgreSQL, as a user meets it.

#include "cluster.hpp"

namespace detent::test {

TEST_CASE("PostgreSQL: every command works") {
  Cluster cluster(Backend::postgres);
  const Finished nothing = cluster.detent({"list"});
  CHECK(nothing.status != 0);
  CHECK_HAS(nothing.err, "there is no Detent store");

  cluster.ok({"add", "report", "0 9 * * *", "--command", "echo figures"});
  cluster.ok({"add", "slow", "--command", "sleep 500"});
  cluster.ok({"calendar", "set", "holidays", "dates 2031-12-25"});
  CHECK_HAS(cluster.ok({"calendar", "list"}), "holidays");
  cluster.ok({"calendar", "remove", "holidays"});
  cluster.ok({"reschedule", "report", "0 7 * * *"});
  CHECK_HAS(cluster.ok({"list"}), "07:00");
  CHECK_HAS(cluster.ok({"list", "--tasks"}), "sleep 500");
  cluster.ok({"pause", "report"});
  CHECK_HAS(cluster.ok({"why", "report"}), "paused");
  cluster.ok({"resume", "report"});

  cluster.node("a");
  CHECK_HAS(cluster.ok({"nodes"}), "alive");
  CHECK_HAS(cluster.ok({"fire", "report", "--wait"}), "figures");
  cluster.ok({"redo", "--again", std::to_string(cluster.expect("report", RunStatus::succeeded).id)});
  cluster.ok({"backfill", "report", "--from", "3d ago", "--to", "now"});
  cluster.expect({.target = "report", .statuses = {RunStatus::succeeded}}, "a", 5);
  cluster.ok({"fire", "slow"});
  cluster.ok({"cancel", std::to_string(cluster.expect("slow", RunStatus::running).id)});
  cluster.expect("slow", RunStatus::cancelled);
  CHECK_HAS(cluster.ok({"runs", "--status", "cancelled"}), "slow");
  cluster.ok({"remove", "report"});
  CHECK_HAS(cluster.ok({"list", "--state", "removed"}), "report");
}

TEST_CASE("PostgreSQL: the API and the console's pages are served, for the whole cluster") {
  Cluster cluster(Backend::postgres);
  cluster.declare(command_xml("tick", "every 1s", "echo figures; exit 3", R"(host="worker")"));
  cluster.node("worker");
  const Process& front = cluster.node("front", {"--listen", "0"});
  const std::string run = "/runs/" + std::to_string(cluster.expect("tick", RunStatus::failed).id);
  const auto check_call = [&](const char* method, const std::string& path, const char* expected,
                              const char* body = "") {
    INFO(path);
    const std::string answer = Cluster::call(front, method, "/api/v1" + path, body);
    CHECK_MESSAGE(answer.starts_with("20"), answer);
    CHECK_HAS(answer, expected);
  };
  CHECK_HAS(Cluster::call(front, "GET", "/"), "<html");
  check_call("GET", "/status", R"("problems":[])");
  check_call("GET", "/nodes", "worker");
  check_call("GET", "/services", "tasks.xml");
  check_call("GET", "/tasks", "echo figures");
  check_call("GET", "/triggers?search=TI&state=active", "tick");
  check_call("GET", "/triggers?troubled=true", "tick");
  check_call("GET", "/triggers/default/tick/why", "failed");
  check_call("GET", "/runs?status=failed&service=default", "worker");
  const auto in = [&](Duration time) {
    return format_instant(cluster.control().now() + time, Zone::utc()).substr(0, 19) + "Z";
  };
  check_call("GET", fmt::format("/timeline?from={}&to={}", in(-1min), in(1min)), "tick");
  check_call("GET", run, "figures");
  check_call("POST", run + "/redo?again=true", "2");
  check_call("POST", "/triggers", "added", R"({"name": "extra", "task": "tick", "schedule": "every 1h"})");
  check_call("POST", "/triggers/default/extra/pause", "");
  check_call("GET", "/triggers/default/extra", "paused");
  check_call("DELETE", "/triggers/default/extra", "");
  check_call("POST", "/nodes/worker/drain", "");
  CHECK(cluster.states() == "front alive, worker draining");
}

TEST_CASE("PostgreSQL: a store moves there from a file, and back") {
  Cluster file(Backend::sqlite);
  const std::string url = PostgresServer::shared().new_schema();
  file.declare(command_xml("tick", "every 500ms", marking()));
  Process& first = file.node("a");
  file.expect_firing("tick");
  CHECK_HAS(file.refused({"copy", "--to", url}), "stop it first");
  first.stop(SIGKILL);
  CHECK_HAS(file.ok({"copy", "--to", url}), "Copied 1 task, 1 trigger and ");

  Process& second = file.node("b", {"--db", url});
  const Control there(url);
  REQUIRE(in_time(
      [&] { return there.trigger("tick").fire_count > file.control().trigger("tick").fire_count + 1; }));
  CHECK(second.stop() == 0);
  CHECK_HAS(file.refused({"copy", "--db", url, "--to", "tasks.db"}), "already holds");

  Cluster back(Backend::sqlite);
  CHECK_HAS(file.ok({"copy", "--db", url, "--to", back.database, "--json"}), R"("triggers":1)");
  back.write("marks", file.read("marks"));
  back.check_promises("tick", 500ms);
}

TEST_CASE("PostgreSQL: the password shows nowhere") {
  Cluster cluster(Backend::postgres);
  cluster.sql("CREATE ROLE careful LOGIN SUPERUSER PASSWORD 'hunter2'");
  std::string url = cluster.database;
  url.replace(url.find("detent@"), 6, "careful:hunter2");
  cluster.declare(command_xml("tell", "every 1h", "env"));
  const Process& node =
      cluster.node("a", {"--db", url, "--listen", "0"}, {"DETENT_DB=" + url, "PGPASSWORD=hunter2"});
  const Run run = cluster.expect({.statuses = {RunStatus::succeeded}, .with_output = true}).front();
  CHECK_HAS(node.out(), "postgresql://careful@127.0.0.1");
  CHECK_HAS(run.output, "PATH=");
  for (const std::string& text :
       {cluster.logs(), run.output, read_file(fmt::format("/proc/{}/cmdline", node.pid())),
        Cluster::call(node, "GET", "/api/v1/status"), cluster.ok({"why", "tell", "--db", url}),
        cluster.detent({"list", "--bd", url}).err}) {
    CHECK_MESSAGE(!has(text, "hunter2"), text);
  }
}

}  // namespace detent::test
