#pragma once

#include <sqlite3.h>
#include <detent/clock.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include "cli/site.hpp"
#include "support/postgres_server.hpp"

namespace detent::test {

using namespace std::chrono_literals;

enum class Backend { sqlite, postgres };

/// A test that runs once on each, with `backend` saying which.
#define ON_BOTH_STORES_AS(function, name)                         \
  static void function(Backend backend);                          \
  TEST_CASE("SQLite: " name) { function(Backend::sqlite); }       \
  TEST_CASE("PostgreSQL: " name) { function(Backend::postgres); } \
  static void function(Backend backend)
#define ON_BOTH_STORES(name) ON_BOTH_STORES_AS(DOCTEST_ANONYMOUS(on_both_stores_), name)

/// Like `eventually`, but seldom, since many cases wait at once.
template <class Condition>
bool in_time(Condition condition, Duration limit = patience) {
  return eventually([&] { return condition() || (std::this_thread::sleep_for(150ms), false); }, limit);
}

/// A command that leaves a line in `marks` as it starts, and then does `work`.
inline std::string marking(std::string_view work = "true") {
  return fmt::format("echo $DETENT_TRIGGER $DETENT_SCHEDULED_TIME $DETENT_ATTEMPT >> marks; {}", work);
}

/// Leaves its process id in `name.pid`, and waits until the test calls `Cluster::release` for it.
inline std::string held_xml(std::string_view name, std::string_view attributes = "") {
  return fmt::format(
      R"(<task name="{0}" {1}><command>echo $$ > {0}.pid; until [ -e {0}.go ]; do sleep 0.5; done</command></task>)",
      name, attributes);
}

/// Real `detent run` processes that share a store and a tasks.xml.
class Cluster : public Site {
 public:
  explicit Cluster(Backend backend, const PostgresServer* server = nullptr)
      : backend(backend),
        database(backend == Backend::sqlite ? *this / "tasks.db"
                                            : (server ? *server : PostgresServer::shared()).new_schema()) {
    launch.env.push_back("DETENT_DB=" + database);
    launch.env.emplace_back("DETENT_TOKEN=a-token-for-the-cluster-tests");
  }

  const Backend backend;
  const std::string database;

  /// With a temporary folder of its own, so that on PostgreSQL it is as if on a machine of its own.
  Process& spawn(const std::string& name, Words options = {}, const Words& variables = {}) {
    std::filesystem::create_directory(*this / name);
    Launch its = launch;
    its.env.push_back("TMPDIR=" + *this / name);
    its.env.append_range(variables);
    options.insert(options.begin(), {"run", "--node", name});
    return *nodes_.emplace_back(std::make_unique<Process>(program(options), its));
  }
  Process& node(const std::string& name, Words options = {}, const Words& variables = {}) {
    Process& process = spawn(name, std::move(options), variables);
    const bool has_started = process.says("is running");
    REQUIRE_MESSAGE(has_started, logs());
    return process;
  }

  Control& control() { return control_ ? *control_ : control_.emplace(database); }
  void release(const std::string& task) const { write(task + ".go", ""); }

  /// Waits for that many runs that `query` finds and `node` made, if one is named. Newest first.
  std::vector<Run> expect(const RunQuery& query, const std::string& node = "", std::size_t count = 1,
                          Duration limit = patience) {
    std::vector<Run> runs;
    const auto have_come = [&] {
      runs = control().runs(query);
      std::erase_if(runs, [&](const Run& run) { return !node.empty() && run.node != node; });
      return runs.size() >= count;
    };
    const bool came = in_time(have_come, limit);
    REQUIRE_MESSAGE(came, query.target.name, " on ", node, ":\n", detent({"runs"}).out, logs());
    return runs;
  }
  Run expect(const std::string& task, RunStatus status, const std::string& node = "") {
    return expect({.target = task, .statuses = {status}}, node).front();
  }
  /// Waits for a success whose time is yet to come.
  Run expect_firing(const std::string& task, const std::string& node = "", Duration limit = patience) {
    return expect({.target = task, .statuses = {RunStatus::succeeded}, .since = control().now()}, node, 1,
                  limit)
        .back();
  }

  /// Each node's name and state, by name.
  std::string states() {
    std::multiset<std::string> states;
    for (const NodeInfo& node : control().nodes()) {
      states.insert(fmt::format("{} {}", node.name, to_string(node.state)));
    }
    return fmt::to_string(fmt::join(states, ", "));
  }

  /// Runs statements as an operator, in one session throughout.
  void sql(const std::string& statements) {
    if (backend == Backend::postgres) {
      (shell_ ? *shell_ : shell_.emplace(database))(statements);
      return;
    }
    if (!file_) {
      sqlite3* opened = nullptr;
      sqlite3_open_v2(database.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
      sqlite3_busy_timeout(opened, 20'000);
      file_.reset(opened, sqlite3_close);
    }
    const int code = sqlite3_exec(file_.get(), statements.c_str(), nullptr, nullptr, nullptr);
    REQUIRE_MESSAGE(code == SQLITE_OK, std::string(sqlite3_errmsg(file_.get())));
  }
  /// Holds the write lock, as an operator's open transaction does, until `unlock`.
  void lock() { sql("BEGIN; UPDATE tasks SET description = 'locked'"); }
  void unlock() { sql("ROLLBACK"); }

  /// Has the database fail each `event` on one of Detent's tables, as if its disk were full, until `mend`.
  void spoil(const std::string& table, const Words& events = {"INSERT", "UPDATE", "DELETE"}) {
    for (const std::string& event : events) {
      const std::string name = fmt::format("spoil_{}_{}", table, event);
      const std::string head = fmt::format("CREATE TRIGGER {} BEFORE {} ON {}", name, event, table);
      if (backend == Backend::sqlite) {
        sql(head + " BEGIN SELECT RAISE(ABORT, 'no space left'); END");
        mending_ += fmt::format("DROP TRIGGER {};", name);
      } else {
        sql(fmt::format(
            "CREATE FUNCTION {0}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING "
            "MESSAGE = 'no space left'; END $$; {1} FOR EACH ROW EXECUTE FUNCTION {0}()",
            name, head));
        mending_ += fmt::format("DROP FUNCTION {} CASCADE; COMMIT;", name);
      }
    }
  }
  void mend() { sql(std::exchange(mending_, "")); }

  /// The status and the body of an answer from a node that was started with `--listen 0`.
  static std::string call(const Process& node, const std::string& method, const std::string& path,
                          const std::string& body = "") {
    const std::string log = node.out();
    const auto start = log.find("http://");
    Words curl{"curl",
               "--silent",
               "--include",
               "--noproxy",
               "*",
               "--request",
               method,
               "--oauth2-bearer",
               "a-token-for-the-cluster-tests",
               log.substr(start, log.find_first_of("/,", start + 7) - start) + path};
    if (method != "GET") curl.insert(curl.end(), {"--json", body});
    const std::string answer = run_program(curl).out;
    return answer.substr(9, 4) + answer.substr(answer.find("\r\n\r\n") + 4);
  }

  /// Stops the nodes, and checks that no fire started twice, and that each time of `trigger`, which has a
  /// `marking` command and an interval, has exactly one record.
  void check_promises(const std::string& trigger, Duration interval) {
    for (const auto& node : nodes_) node->signal(SIGTERM);
    for (const auto& node : nodes_) node->wait();
    INFO(logs());
    const Words marks = lines_of(read("marks"));
    const std::set<std::string> distinct(marks.begin(), marks.end());
    CHECK(distinct.size() == marks.size());

    auto runs = control().runs({.target = Target::trigger(trigger), .limit = 100'000});
    std::erase_if(runs, [](const Run& run) { return run.rule == "manual"; });
    std::ranges::sort(runs, {}, &Run::scheduled_time);
    const TriggerInfo info = control().trigger(trigger);
    Instant due = info.anchor;
    for (const Run& run : runs) {
      INFO("run ", run.id, " is ", std::string(to_string(run.status)));
      REQUIRE((run.scheduled_time - due).count() == 0);
      const bool has_mark =
          distinct.contains(fmt::format("{} {} 1", trigger, format_instant(due, Zone::utc())));
      if (run.status != RunStatus::interrupted) CHECK(has_mark == (run.status == RunStatus::succeeded));
      due += interval * std::max<std::int64_t>(run.missed, 1);
    }
    CHECK((info.next_fire_time == due));
  }

  std::string logs() const {
    std::string text;
    for (const auto& node : nodes_) {
      const std::string log = node->out() + node->err();
      text += fmt::format("\n--- {} ---\n{}", node->pid(),
                          log.substr(std::max<std::size_t>(log.size(), 2000) - 2000));
    }
    return text;
  }

 private:
  std::optional<Control> control_;
  std::optional<PostgresShell> shell_;
  std::shared_ptr<sqlite3> file_;
  std::string mending_;
  std::vector<std::unique_ptr<Process>> nodes_;
};

}  // namespace detent::test
