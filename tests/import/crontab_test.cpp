#include <unistd.h>

#include "importing.hpp"

namespace detent::test {
namespace {

using namespace std::chrono_literals;

Task job_for(const std::string& command) { return Imported("* * * * * " + command + "\n").tasks.at(0); }

/// What the imported command prints when a shell runs it.
std::string output_of(const std::string& crontab) {
  const Task task = Imported(crontab).tasks.at(0);
  const Scratch scratch;
  const std::string run =
      (task.shell.empty() ? "/bin/sh" : task.shell) + " " + scratch.write("script", task.command);
  REQUIRE(std::system((run + " </dev/null >" + scratch / "output").c_str()) == 0);
  return scratch.read("output");
}

TEST_CASE("a job behaves as it does under cron") {
  const Imported file("30 02 * * 7 /opt/backup.sh >>/var/log/backup 2>&1\n", {.service = "ops"});
  CHECK(file.service == "ops");
  CHECK(file.tasks.at(0) == Task{.service = "ops",
                                 .name = "backup",
                                 .command = "/opt/backup.sh >>/var/log/backup 2>&1",
                                 .concurrency = Task::unlimited,
                                 .dir = "~"});
  CHECK(
      file.triggers.at(0) ==
      Trigger{.service = "ops", .task = "backup", .schedule = "30 02 * * 7", .misfire = MisfirePolicy::skip});
  CHECK(file.result.notes.empty());
}

TEST_CASE("settings apply to the lines below them") {
  const Imported file(
      "A=1\n@daily one\n A = ' two '\nB=$A # x\nSHELL=/bin/bash\nHOME=\"/srv\"\nCRON_TZ=Asia/Tokyo\n"
      "RANDOM_DELAY=5\nMAILTO=ops\nMAILTO=\"\"\n@HOURLY X=1 two");
  CHECK(file.tasks.at(0).env == Params{{"A", "1"}});
  CHECK(file.tasks.at(0).shell.empty());
  CHECK(file.triggers.at(0).zone.empty());
  const Task& later = file.tasks.at(1);
  CHECK(later.command == "X=1 two");
  CHECK(later.env.at("A") == " two ");
  CHECK(later.env.at("B") == "$A # x");
  CHECK(later.shell == "/bin/bash");
  CHECK(later.dir == "/srv");
  CHECK(file.triggers.at(1).zone == "Asia/Tokyo");
  CHECK(file.triggers.at(1).jitter == 5min);
  CHECK(file.notes(9, "MAILTO"));
  CHECK(file.notes(3, "in supercronic it also applies to the jobs above"));
  CHECK(file.result.notes.size() == 4);  // With CRON_TZ and RANDOM_DELAY.
}

TEST_CASE("a percent sign starts the command's input") {
  CHECK(job_for(R"(date +\%F \; a\\b)").command == R"(date +%F \; a\b)");
  CHECK(output_of("* * * * * cat # note%one $HOME%%EOF%100\\% 'a\\\\b'") ==
        "one $HOME\n\nEOF\n100% 'a\\\\b'\n");
  CHECK(output_of("* * * * * echo a; cat%b%") == "a\nb\n");

  const Scratch scratch;
  std::filesystem::create_symlink("/bin/sh", scratch / "other shell");
  CHECK(output_of("SHELL=" + scratch / "other shell" + "\n* * * * * echo 'a  b'; cat%c") == "a  b\nc\n");
}

TEST_CASE("any command survives the trip through XML") {
  for (const char* command : {"a && b <in >out", "[[ a[b[1]]>2 ]]", "echo \"每天\"\t'&amp;'"}) {
    CHECK(job_for(command).command == command);
  }
}

TEST_CASE("the comment just above a job describes it") {
  const Imported file(
      "# far\n\n# Nightly\n#\n## backup\n@daily a\n@daily b\n# Intro\n# m h dom mon dow command\n@daily c\n"
      "# Old job\n#0 1 * * * old\n@daily d\n# caf\xE9\n@daily e\n");
  CHECK(file.tasks.at(0).description == "Nightly backup");
  for (std::size_t i = 1; i < 5; ++i) CHECK(file.tasks.at(i).description.empty());
  CHECK(file.notes(14, "UTF-8"));
}

TEST_CASE("a job is named after what it runs") {
  CHECK(job_for("cd /app && python3 manage.py send_digest --all").name == "manage-send_digest");
  CHECK(job_for("A=1 sudo -u www nice -n 5 /bin/bash $ROOT/clean.sh 2>&1").name == "clean");
  CHECK(job_for("test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }").name ==
        "run-parts");
  CHECK(job_for("if [ ! -d /run/systemd ]; then /usr/lib/sessionclean; fi").name == "sessionclean");
  CHECK(job_for("$JOB").name == "job");
  const std::vector<std::pair<std::string, std::string>> names = {
      {"/bin/bash -l -c 'cd /srv/shop && bundle exec rake carts:expire'", "rake-carts-expire"},
      {R"(sh -ec "umask 077; cd '/srv/my app' && ./dump.sh")", "dump"},
      {"su - postgres -c 'cd && vacuumdb --all'", "vacuumdb"},
      {"runuser -u www -- /opt/tidy", "tidy"},
      {"flock -w 5 /run/backup /opt/mirror", "mirror"},
      {"flock -n /run/x.lock -c 'cd /srv; make'", "make"},
      {R"x(cd "$(dirname /srv/a)" && cd $(pwd) && cd `pwd` && ./build)x", "build"},
      {R"(sleep $((RANDOM \% 60)); /opt/poll)", "poll"},
      {"perl -e 'sleep int(rand(43200))' && certbot -q renew", "certbot"},
      {"python3 -c 'import time; time.sleep(9)' && certbot renew", "certbot-renew"},
      {"set -e; echo start >>log; mkdir -p /tmp/x && /opt/report weekly", "report-weekly"},
      {"for f in /srv/*.log; do gzip $f; done", "gzip"},
      {"java -Xmx1g -jar /opt/billing.jar", "billing"},
      {"python3 -u /opt/sync.py", "sync"},
      {"php-cgi /opt/a.php", "php-cgi"},
      {"date >> /tmp/alive # heartbeat", "date"}};
  for (const auto& [command, name] : names) CHECK(job_for(command).name == name);
  const Imported file("@daily a\n@daily a 2x\n@daily a\n@daily a-2\n");
  CHECK(trigger_names(file) == std::vector<std::string>{"a", "a-2x", "a-2", "a-2-2"});
}

TEST_CASE("the user column") {
  const std::string source = "17 * * * *\troot\tcd / && ls\n@reboot www ./serve &\n";
  const Imported file(source, {.system = true});
  CHECK(file.tasks.at(0).user == "root");
  CHECK(file.tasks.at(0).command == "cd / && ls");
  CHECK(file.tasks.at(1).user == "www");
  CHECK(file.triggers.at(1).schedule == "@reboot");
  CHECK(file.notes(2, "setsid"));
  CHECK(Imported(source).notes(1, "--system"));
  check_not_imported("* * * * * /bin/job now\n", 1, "--system", {.system = true});
}

TEST_CASE("schedules that cron takes and Detent would refuse") {
  const Imported file("*/90 * * * * a\n5-59/75 */48 * * * b\n10~20 ~ * * * c\n0 0 31 2 * off\n");
  CHECK(file.triggers.at(0).schedule == "0 * * * *");
  CHECK(file.triggers.at(1).schedule == "5 0 * * *");
  CHECK(file.triggers.at(2).schedule == "10 0 * * *");
  CHECK(file.notes(1, "0 * * * *"));
  CHECK(file.triggers.size() == 3);
  CHECK(file.tasks.size() == 4);
  CHECK(file.notes(4, "never"));
}

TEST_CASE("a long step is one value, in a list and in any field") {
  const auto carried = [](const std::string& fields) {
    return Imported(fields + " job").triggers.at(0).schedule;
  };
  CHECK(carried("30,*/90 * * * *") == "30,0 * * * *");
  CHECK(carried("0 0 * * */10") == "0 0 * * 0");
  CHECK(carried("0 0 * * mon-fri/10,sat") == "0 0 * * mon,sat");
  CHECK(carried("0 0 */45 */13 *") == "0 0 1 1 *");
  CHECK(carried("5~50/20 ~/6 * * *") == "5-50/20 0/6 * * *");
  check_not_imported("*/0 * * * * job", 1, "step");

  SUBCASE("a day field that starts with a star still has to match as well as the other") {
    const auto meaning = [&](const std::string& fields) {
      return Schedule::parse(carried(fields)).describe();
    };
    CHECK(meaning("0 0 */45 * 1") == "at 00:00 on the 1st of every month if that falls on Monday");
    CHECK(meaning("0 0 13 * */10") == "at 00:00 on the 13th of every month if that falls on Sunday");
  }
}

TEST_CASE("another kind of file gets one error, which names it") {
  const std::vector<std::tuple<std::string, int, std::string>> files = {
      {"SHELL=/bin/sh\n# period delay\n1\t5\tcron.daily\trun-parts --report /etc/cron.daily\n7 9 b c\n", 3,
       "anacrontab"},
      {"@monthly 20 archive /opt/archive\n", 1, "anacrontab"},
      {"# /etc/systemd/system/a.timer\n[Unit]\nDescription=A\n[Timer]\nOnCalendar=daily\n", 2, "systemd"},
      {"apiVersion: batch/v1\nkind: CronJob\nspec:\n  schedule: '0 6 * * *'\n", 1, "Kubernetes"},
      {"---\nkind: CronJob\n", 1, "Kubernetes"},
      {"--\n-- PostgreSQL database dump\nCOPY qrtz_triggers FROM stdin;\n1\t2\t3\t4\t5\tx\n", 1, "SQL"},
      {"/*M!999999\\- enable the sandbox mode */\nDROP TABLE a;\n", 1, "SQL"},
      {"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n", 1, "SQL"},
      {"org.quartz.threadPool.threadCount = 3\n", 1, "properties"},
      {"\x1F\x8B\x08", 1, "compressed"},
      {"#!/bin/sh\nA=1\nset -e\ncd /srv\n./backup\n", 3, "not a crontab"},
      {"{\n  \"crons\": []\n}\n", 1, "not a crontab"}};
  for (const auto& [source, line, cause] : files)
    CHECK(!check_not_imported(source, line, cause).contains('\n'));

  CHECK(Imported("0 5 L jan-mar * job\n").triggers.size() == 1);
  check_not_imported("Jobs: old\n@daily job\n", 1, "expected five time fields");
  check_not_imported("H/20 * * * * job\n", 1, "Jenkins");
}

TEST_CASE("a crontab as people save it") {
  const std::string clean = Imported("A=1\n# Note\n0 9 * * mon job\n").result.xml;
  CHECK(Imported("\xEF\xBB\xBF"
                 "A=1 \r\n\t# Note\r\n 0  9\t* * mon  job  ")
            .result.xml == clean);
  CHECK(Imported("A=1\r# Note\r0 9 * * mon job\r").result.xml == clean);
  CHECK(Imported("A=1\n# Note\n0\u00a09 * * mon\u00a0job\n").result.xml == clean);
  CHECK(Imported("# Nothing yet\n").notes(1, "no jobs"));
  check_not_imported("", 1, "empty");
}

TEST_CASE("what cron would refuse is an error") {
  check_not_imported("\n61 * * * * job\n", 2, "minute");
  check_not_imported("1,,2 * * * * job\n", 1, "empty item");
  check_not_imported("0 0 32 2 * job\n", 1, "32");
  check_not_imported("* * * * *\n", 1, "five time fields");
  check_not_imported("this is not a crontab at all\n", 1, "five time fields");
  check_not_imported("@sometimes job\n", 1, "@sometimes");
  check_not_imported("@daily\n", 1, "no command");
  check_not_imported("CRON_TZ=Mars/Olympus\n", 1, "Mars/Olympus");
  check_not_imported("@daily echo caf\xE9\n", 1, "UTF-8");
  check_not_imported(std::string("\xFF\xFE@\0d\0", 6), 1, "UTF-16");
  check_not_imported("@daily " + std::string(70'000, 'x'), 1, "limit");
}

TEST_CASE("the source may be a pipe") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  REQUIRE(write(ends[1], "@daily job\n", 11) == 11);
  close(ends[1]);
  CHECK(import::convert("/dev/fd/" + std::to_string(ends[0]), {}).xml == Imported("@daily job").result.xml);
  close(ends[0]);
}

TEST_CASE("a stream's notes and errors bear the name that it is given") {
  const auto convert = [](const std::string& text) {
    std::istringstream source(text);
    return import::convert(source, "given", {});
  };
  CHECK(convert("@daily job\n").xml == Imported("@daily job").result.xml);
  CHECK(convert("# nothing\n").notes == std::vector<std::string>{"given:1: the file defines no jobs"});
  CHECK_THROWS_WITH_AS(convert(""), "given:1: the file is empty", InvalidInput);
}

}  // namespace
}  // namespace detent::test
