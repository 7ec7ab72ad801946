// What a command is started with: its variables, its descriptors, and a folder or a user that is slow to
// find.

#include "cli/site.hpp"

#include <detent/error.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sqlite3.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <future>

#include "base/file_descriptor.hpp"

namespace detent::test {
namespace {

/// Starts `detent run` from a shell, after `setup`.
std::unique_ptr<Process> start_after(const Site& site, const std::string& setup, Words wrapper = {},
                                     const std::string& options = "") {
  wrapper.append_range(Words{"sh", "-ec", setup + "; exec \"$0\" run " + options, DETENT_PROGRAM});
  auto process = std::make_unique<Process>(wrapper, site.launch);
  const bool started = process->says("is running");
  REQUIRE_MESSAGE(started, process->out(), process->err());
  return process;
}

int port_of(const Process& scheduler) {
  constexpr std::string_view address = "http://127.0.0.1:";
  const std::string log = scheduler.out();
  return std::stoi(log.substr(log.find(address) + address.size()));
}

/// Has this thread and its children refused the calls that old container runtimes do not know.
bool forbid_new_system_calls() {
  std::array<sock_filter, 5> rules{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_close_range, 1, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pidfd_open, 0, 1),
       BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

std::string param_xml(std::string_view name, std::string_view value) {
  return fmt::format(R"(<param name="{}" value="{}"/>)", name, value);
}

}  // namespace

TEST_CASE_FIXTURE(Site, "another user's command gets a login's variables, and can open its output") {
  if (geteuid() != 0) {
    MESSAGE("not tested: it takes root");
    return;
  }
  launch.env.append_range(
      Words{"AWS_SECRET_ACCESS_KEY=hush", "LANG=C.UTF-8", "PATH=/root/bin:/usr/bin:/bin"});
  declare(
      R"(<task name="other"><command user="daemon" dir="/">env > /dev/stderr &amp;&amp; echo > /dev/stdout</command>
               <env name="OWN" value="yes"/></task>
             <task name="same"><command user="root">env</command></task>)");
  const auto scheduler = start();
  const std::string seen = ok({"fire", "other", "--wait"});
  for (const char* variable :
       {"\nOWN=yes", "\nUSER=daemon", "\nLOGNAME=daemon", "\nHOME=/usr/sbin", "\nSHELL=/bin/sh",
        "\nLANG=C.UTF-8", "\nTZ=UTC", "\nPATH=/usr/local/", "\nDETENT_TASK=other"}) {
    CHECK_HAS(seen, variable);
  }
  CHECK_FALSE(has(seen, "hush"));
  CHECK_HAS(ok({"fire", "same", "--wait"}), "hush");
}

TEST_CASE_FIXTURE(Site, "a name that the shell would drop arrives with underscores, and check says so") {
  declare(fmt::format(
      R"(<task name="sh"><command>echo "$db_url $page_size $_2fa $gr__e $a_b"</command>{}{}{}{}</task>
                         <timer><daily>01:00</daily><task-ref ref="sh"/>{}</timer>
                         <task name="bash"><command shell="/bin/bash">printenv db.url</command>{}{}</task>
                         <task name="class" class="noop">{}{}</task>)",
      param_xml("db.url", "a"), param_xml("page-size", "b"), param_xml("2fa", "c"), param_xml("größe", "d"),
      param_xml("dry-run", "1"), param_xml("db.url", "as it was"), param_xml("PWD", "x"),
      param_xml("x.y", "1"), param_xml("x-y", "2")));
  const std::string notes = ok({"check"});
  CHECK_HAS(notes, "Task sh: 'db.url' reaches the command as $db_url.");
  CHECK_HAS(notes, "$dry_run");
  CHECK_HAS(notes, "Task bash: the shell sets $PWD itself");
  CHECK_FALSE(has(notes, "x_y"));

  const auto scheduler = start();
  CHECK_HAS(ok({"fire", "sh", "--wait", "--param", "a b=e"}), "a b c d e");
  CHECK_HAS(ok({"fire", "bash", "--wait"}), "as it was");
  CHECK_HAS(refused({"fire", "sh", "--param", "db_url=z"}),
            "'db.url' and 'db_url' would both reach the command");
}

TEST_CASE_FIXTURE(Site,
                  "variables run up to their limits, and past them are refused wherever they are given") {
  const std::string longest(limits::variable_bytes - sizeof "v0=", 'x');
  const std::string too_long = longest + 'x';
  const auto filled = [&](char prefix, int count) {
    Params params;
    for (int index = 0; index < count; ++index) params[fmt::format("{}{}", prefix, index)] = longest;
    return params;
  };
  const doctest::Contains cause("'v0' is longer than the limit of 131072 bytes");

  const std::string task = "<task name='t'><command>true</command>";
  declare(task + param_xml("v0", too_long) + "</task>");
  CHECK_HAS(refused({"check"}), "tasks.xml:2: 'v0' is longer");
  declare("\n<timer><daily>01:00</daily><task-ref ref='t'/>" + param_xml("v0", too_long) + "</timer>\n" +
          task + "</task>");
  CHECK_HAS(refused({"check"}), "tasks.xml:3: 'v0' is longer");

  declare(task + "</task>");
  const auto scheduler = start();
  Control control = store();
  control.add(
      Task{.name = "full", .command = "echo ${#v0}", .params = filled('v', 7), .env = filled('e', 4)});
  CHECK_HAS(ok({"fire", "full", "--wait"}), std::to_string(longest.size()));
  CHECK_THROWS_WITH_AS(control.fire("full", filled('w', 1)), doctest::Contains("in all"), InvalidInput);

  const Params params{{"v0", too_long}};
  CHECK_THROWS_WITH_AS(control.add(Task{.name = "u", .command = "true", .env = params}), cause, InvalidInput);
  CHECK_THROWS_WITH_AS(control.add(Trigger{.task = "t", .schedule = "in 1h", .params = params}), cause,
                       InvalidInput);
  CHECK_THROWS_WITH_AS(control.fire("t", params), cause, InvalidInput);

  control.add(Task{.name = "c", .class_name = "noop"});
  control.add(Trigger{.task = "c", .schedule = "in 1h", .params = params});
  CHECK_HAS(refused({"add", "c", "--command", "true", "--replace"}), "with trigger 'c': 'v0' is longer");

  sqlite3* db = nullptr;
  sqlite3_open((*this / "tasks.db").c_str(), &db);
  sqlite3_busy_timeout(db, static_cast<int>(patience.count()));
  const auto sql = [&](const std::string& text) {
    CHECK(sqlite3_exec(db, text.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  };
  const auto is_invalid = [&] { return has(control.trigger("c").problem, "'v0' is longer"); };
  sql("UPDATE triggers SET task = 't' WHERE name = 'c'");
  CHECK(eventually(is_invalid));
  sql("UPDATE tasks SET command = NULL, class = 'noop' WHERE name = 't'");
  CHECK(eventually([&] { return !is_invalid(); }));
  sql("UPDATE tasks SET params = json_object('v0', '" + too_long + "') WHERE name = 'full'");
  CHECK_HAS(control.tasks(Target::task("full")).at(0).problem, "'v0' is longer");
  sqlite3_close(db);
}

TEST_CASE_FIXTURE(Site,
                  "a command gets three descriptors, and the open-file limit that the scheduler was given") {
  ok({"add", "probe", "--command", "ulimit -Sn; ls /proc/$$/fd; true"});
  const auto start_it = [&] {
    return start_after(*this, "ulimit -Sn 200; exec 7< /dev/null", {}, "--listen 0");
  };
  std::unique_ptr<Process> scheduler;
  SUBCASE("as a rule") { scheduler = start_it(); }
  SUBCASE("without close_range and pidfd_open") {
    scheduler = std::async(std::launch::async, [&] {
                  return forbid_new_system_calls() ? start_it() : nullptr;
                }).get();
  }
  REQUIRE(scheduler != nullptr);
  ok({"fire", "probe"});
  CHECK(await("probe", RunStatus::succeeded).front().output == "200\n0\n1\n2\n");
  rlimit own{};
  prlimit(scheduler->pid(), RLIMIT_NOFILE, nullptr, &own);
  CHECK(own.rlim_cur == std::min<rlim_t>(own.rlim_max, 65'536));
}

TEST_CASE_FIXTURE(Site, "commands, calls and a crowd of clients share few descriptors, and no job fails") {
  const Site other;
  other.declare("");
  const auto service = other.start({"--listen", "0"});
  ok({"add", "call", "--url", fmt::format("http://localhost:{}/healthz", port_of(*service)), "--concurrency",
      "unlimited"});
  ok({"add", "nap", "--command", "sleep 0.2", "--concurrency", "unlimited"});
  const auto scheduler = start_after(*this, "ulimit -n 200", {}, "--listen 0");

  const sockaddr_in address{AF_INET, htons(port_of(*scheduler)), {htonl(INADDR_LOOPBACK)}};
  std::vector<FileDescriptor> crowd;
  for (int index = 0; index < 60; ++index) {
    const int client = crowd.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    REQUIRE(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  std::vector<Trigger> burst;
  burst.reserve(200);
  for (int index = 0; index < 200; ++index)
    burst.push_back(
        {.name = std::to_string(index), .task = index < 100 ? "call" : "nap", .schedule = "in 0s"});
  store().add(burst);
  await("call", RunStatus::succeeded, 100);
  await("nap", RunStatus::succeeded, 100);
  CHECK_FALSE(has(scheduler->out(), "Too many open files"));
}

TEST_CASE_FIXTURE(Site, "a command waits while the rest of the program has taken every descriptor") {
  ok({"add", "probe", "--command", "true"});
  const auto scheduler = start();
  rlimit usual{};
  prlimit(scheduler->pid(), RLIMIT_NOFILE, nullptr, &usual);
  const rlimit none{3, usual.rlim_max};
  REQUIRE(prlimit(scheduler->pid(), RLIMIT_NOFILE, &none, nullptr) == 0);
  ok({"fire", "probe"});
  CHECK(scheduler->says("commands wait until there is room"));
  prlimit(scheduler->pid(), RLIMIT_NOFILE, &usual, nullptr);
  await("probe", RunStatus::succeeded);
}

TEST_CASE_FIXTURE(Site, "a folder or a user that never answers holds up no other command") {
  // A file system with no server behind it, and a list of groups that nobody writes.
  const std::string setup =
      "mkdir -p hung; exec 9<> /dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 hung "
      "hung; "
      "mount --bind groups /etc/group";
  mkfifo((*this / "groups").c_str(), 0644);
  if (run_program({"unshare", "--mount", "sh", "-ec", setup}, launch).status != 0) {
    MESSAGE("not tested: it takes root, a mount namespace and FUSE");
    return;
  }
  declare(R"(<task name="folder" concurrency="unlimited"><command dir="hung/in">true</command></task>
             <task name="user"><command user="daemon" dir="/">echo started</command></task>
             <task name="quick"><command>true</command></task>)");
  const auto scheduler = start_after(*this, setup, {"unshare", "--mount"});
  Control control = store();
  for (int index = 0; index < 30; ++index) control.fire("folder");
  control.fire("user");
  await("folder", RunStatus::running, 30);
  await("user", RunStatus::running);
  ok({"fire", "quick", "--wait"});

  for (const Run& run : control.runs({.statuses = {RunStatus::running}})) control.cancel(run.id);
  await("folder", RunStatus::cancelled, 30);
  CHECK(eventually([&] {
    const FileDescriptor answer(open((*this / "groups").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    return control.runs({.statuses = {RunStatus::running}}).empty();
  }));
  CHECK(await("user", RunStatus::cancelled).front().output.empty());
}

}  // namespace detent::test
