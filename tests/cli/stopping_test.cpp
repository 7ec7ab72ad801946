// What is stopped with a run and what lives on, with the real su, sudo, setsid and cgroups.

#include "cli/site.hpp"

#include <pwd.h>
#include <sqlite3.h>

namespace detent::test {
namespace {

/// `./nap NAME` writes its pid to a file of that name, and sleeps. Whichever naps are left are killed.
class Dormitory : public Site {
 public:
  Dormitory() { script("nap", "echo $$ > $1; exec sleep 999"); }
  ~Dormitory() {
    for (const auto& [name, pid] : naps) {
      if (is_alive(pid)) kill(pid, SIGKILL);
    }
  }

  void script(std::string_view name, const std::string& text) const {
    std::filesystem::permissions(write(name, "#!/bin/sh\n" + text + "\n"), std::filesystem::perms(0755));
  }

  /// Each command is a task that starts the nap of the task's name.
  void declare_commands(const Params& commands) const {
    std::string members;
    for (const auto& [name, command] : commands) members += command_xml(name, "every 1h", command);
    declare(members);
  }

  void await_naps(const Params& commands) {
    for (const auto& [name, command] : commands) naps[name] = await_pid(name);
  }

  /// Checks that those whose names start with `daemon` live, and no others.
  void check_naps() const {
    for (const auto& [name, pid] : naps)
      CHECK_MESSAGE(is_alive(pid) == name.starts_with("daemon"), auto(name));
  }

  std::map<std::string, pid_t> naps;
};

/// A scheduler without privileges, which sudo lets run anything. That rule is seen by no other process.
class SudoSite : public Dormitory {
 public:
  ~SudoSite() {
    if (!cgroup.empty()) CHECK(eventually([&] { return rmdir(cgroup.c_str()) == 0; }));
  }

  static bool is_possible() {
    return geteuid() == 0 && run_program({"sh", "-c", "unshare --mount sudo --version"}).status == 0;
  }

  /// Makes a cgroup beneath this process's own, and delegates it as systemd would.
  bool delegate_cgroup() {
    const std::string memberships = read_file("/proc/self/cgroup");
    const auto own = memberships.rfind("0::");
    if (own == std::string::npos) return false;
    const std::string mount =
        std::filesystem::exists("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
    const auto folder =
        std::filesystem::path(mount + lines_of(memberships.substr(own + 3))[0]) / path().filename();
    if (std::error_code refusal; !std::filesystem::create_directory(folder, refusal)) return false;
    cgroup = folder;
    give_away(cgroup);
    give_away(cgroup / "cgroup.procs");
    return std::filesystem::exists(cgroup / "cgroup.kill");
  }

  std::unique_ptr<Process> start_unprivileged() const {
    give_away(path());
    write("sudoers", "Defaults !fqdn, !syslog, !pam_session\nnobody ALL = NOPASSWD: " + *this / "nap" + "\n");
    write("detent", "");
    auto process =
        std::make_unique<Process>(Words{"unshare", "--mount", "sh", "-ec",
                                        R"(mount --bind sudoers /etc/sudoers; mount --bind "$0" detent
                 [ -z "$1" ] || echo $$ > "$1/cgroup.procs"
                 exec setpriv --reuid nobody --regid nogroup --clear-groups ./detent run)",
                                        DETENT_PROGRAM, cgroup},
                                  launch);
    const bool started = process->says("is running");
    REQUIRE_MESSAGE(started, process->out(), process->err());
    return process;
  }

  std::filesystem::path cgroup;

 private:
  static void give_away(const std::filesystem::path& file) {
    REQUIRE(chown(file.c_str(), getpwnam("nobody")->pw_uid, -1) == 0);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Dormitory, "all that a run started is stopped with it, but for daemons") {
  script("deploy", "setsid env --default-signal ./nap daemon-of-script > /dev/null 2>&1 & sleep 999");
  Params commands{{"group", "timeout 999 ./nap group > /dev/null 2>&1 & wait"},
                  {"session", "setsid --fork --wait ./nap session > /dev/null 2>&1; true"},
                  {"nested", "setsid -fw setsid -fw ./nap nested > /dev/null 2>&1; true"},
                  {"writer", "(setsid ./nap writer &); sleep 999"},
                  {"daemon", "setsid ./nap daemon > /dev/null 2>&1 & sleep 999"},
                  {"daemon-of-script", "./deploy; true"},
                  {"daemon-before-exec", "setsid ./nap daemon-before-exec > /dev/null 2>&1 & exec sleep 999"},
                  {"daemon-forked", "setsid --fork ./nap daemon-forked > /dev/null 2>&1; sleep 999"}};
  if (geteuid() == 0) {
    commands["su"] = R"(su -c 'trap "" TERM; ./nap su; true' < /dev/null > /dev/null 2>&1; true)";
    commands["su-behind"] = "su -c './nap su-behind; true' > /dev/null 2>&1 & wait";
  }
  declare_commands(commands);
  auto scheduler = start();
  await_naps(commands);

  RunStatus outcome = RunStatus::cancelled;
  SUBCASE("by a cancel") {
    Control control = store();
    for (const Run& run : control.runs()) control.cancel(run.id);
  }
  SUBCASE("by kill -9 of the scheduler") {
    scheduler->stop(SIGKILL);
    scheduler = start();
    outcome = RunStatus::interrupted;
  }
  for (const auto& [name, command] : commands) await(name, outcome);
  check_naps();
}

TEST_CASE_FIXTURE(Dormitory, "what a shell leaves behind is stopped, but for daemons") {
  Params commands{{"child", "./nap child > /dev/null 2>&1 &"},
                  {"group", "timeout 999 ./nap group > /dev/null 2>&1 &"},
                  {"session", "setsid --fork --wait ./nap session > /dev/null 2>&1 &"},
                  {"daemon", "setsid ./nap daemon > /dev/null 2>&1 &"},
                  {"daemon-writing", "setsid ./nap daemon-writing &"}};
  if (geteuid() == 0) commands["daemon-of-su"] = "su -c 'setsid ./nap daemon-of-su > /dev/null 2>&1 &';";
  for (auto& [name, command] : commands) command += " until [ -s $DETENT_TASK ]; do sleep 0.02; done";
  declare_commands(commands);
  const auto scheduler = start();
  await_naps(commands);
  for (const auto& [name, command] : commands) {
    const std::string message = await(name, RunStatus::succeeded).front().message;
    CHECK_MESSAGE(has(message, "it left processes running") != name.starts_with("daemon"), auto(name));
  }
  scheduler->stop(SIGKILL);
  CHECK(start()->says("died without shutting down"));
  check_naps();
}

TEST_CASE_FIXTURE(SudoSite, "what sudo runs is killed by cgroup") {
  if (!is_possible() || !delegate_cgroup()) {
    MESSAGE("not tested: it takes root, sudo, a mount namespace and a writable cgroup v2");
    return;
  }
  const Params commands{{"root", "trap '' TERM; sudo ./nap root & until [ -e go ]; do sleep 0.02; done"}};
  script("nap", "trap '' TERM; echo $$ > $1; exec sleep 999");
  declare_commands(commands);
  auto scheduler = start_unprivileged();
  await_naps(commands);
  SUBCASE("when its run ends") {
    write("go", "");
    await("root", RunStatus::succeeded);
  }
  SUBCASE("after kill -9 of the scheduler") {
    scheduler->stop(SIGKILL);
    scheduler = start();
    await("root", RunStatus::interrupted);
  }
  check_naps();
  CHECK(scheduler->stop() == 0);
}

TEST_CASE_FIXTURE(SudoSite, "with no cgroup, what sudo runs keeps its slot and is a problem") {
  if (!is_possible()) {
    MESSAGE("not tested: it takes root, sudo and a mount namespace");
    return;
  }
  const Params commands{
      {"root", "[ -e root ] && exit; sudo ./nap root & until [ -e go ]; do sleep 0.02; done"}};
  script("nap", "trap '' TERM; echo $$ > $1; exec sleep 999");
  declare_commands(commands);
  auto scheduler = start_unprivileged();
  await_naps(commands);
  const RunId next = store().fire("root");

  SUBCASE("when its run ends") {
    write("go", "");
    CHECK(scheduler->says("of task 'root' cannot be stopped, and keeps its slot"));
    CHECK(eventually([&] { return has(ok({"why", "root"}), "is another user's"); }));
  }
  SUBCASE("after kill -9 of the scheduler") {
    await("root", RunStatus::running);
    scheduler->stop(SIGKILL);
    CHECK(eventually([&] { return has(scheduler->err(), std::to_string(naps["root"])); }));
    sqlite3* db = nullptr;
    sqlite3_open((*this / "tasks.db").c_str(), &db);
    sqlite3_exec(db, "UPDATE detent_nodes SET seen_at = seen_at - 61000", nullptr, nullptr, nullptr);
    sqlite3_close(db);
    CHECK_HAS(ok({"why", "root"}), "cannot be stopped");
    scheduler = start();
  }
  CHECK(store().runs({.id = next}).at(0).status == RunStatus::queued);
  kill(naps["root"], SIGKILL);
  CHECK(eventually([&] { return store().runs({.id = next}).at(0).status == RunStatus::succeeded; }));
  CHECK(eventually([&] { return !has(ok({"why", "root"}), "cannot be stopped"); }));
}

}  // namespace detent::test
