#include <algorithm>

#include "reading.hpp"

namespace detent::test {
namespace {

std::string timer_with(const std::string& elements) {
  return file_with("<timer><task-ref ref='t'/>\n" + elements + "</timer>");
}

TEST_CASE("a misspelt name gets one error, with the nearest match") {
  check_refused(file_with("<timmer/>"), 2, "did you mean 'timer'?");
  check_refused(timer_with("<corn>* * * * *</corn>"), 3, "did you mean 'cron'?");
  check_refused(file_with("<task name='u'\n  class='noop'\n  timout='1s'\n/>"), 4, "did you mean 'timeout'?");
  check_refused(file_with("<task name='u' clas='noop'/>"), 2, "did you mean 'class'?");
  check_refused("<tasks servise='x'/>", 1, "did you mean 'service'?");
  check_refused(timer_with("<cron zone='UTC'>* * * * *</cron>"), 3, "takes only text");
}

TEST_CASE("mistakes in a task") {
  check_refused(file_with("<task class='noop'/>"), 2, "needs a name");
  check_refused(file_with("<task\nname='u'/>"), 2, "needs one of");
  check_refused(file_with("<task name='u' class='noop'><command>ls</command></task>"), 2, "only one");
  check_refused(file_with("<task name='u'>\nls -l\n</task>"), 3, "unexpected text 'ls -l'");
  check_refused(file_with("<task name='u'>\n<command> </command></task>"), 3, "empty");
  check_refused(file_with("<task name='u'>\n<http url='ftp://x'/></task>"), 3, "http://");
  check_refused(file_with("<task name='u'>\n<http/></task>"), 3, "needs a url");
  check_refused(file_with("<task name='u' class='c'>\n<env name='A'/></task>"), 3, "<param>");
  check_refused(file_with("<task name='u' class='c'><param name='a'/>\n<param name='a'/></task>"), 3,
                "twice");
  check_refused(file_with("<task name='u' class='c'><param name='a' value='1'>2</param></task>"), 2, "both");
  check_refused(file_with("<task name='a/b' class='noop'/>"), 2, "'/'");
  for (const char* option : {"concurrency='0'", "overlap='queue'", "timeout='soon'", "retries='-1'",
                             "retries='9999999999'", "backoff='x'", "recover='maybe'"}) {
    const std::string text = option;
    check_refused(file_with("<task name='u' class='noop'\n" + text + "/>"), 3,
                  text.substr(0, text.find('=')));
  }
}

TEST_CASE("mistakes in a timer") {
  check_refused(timer_with(""), 2, "needs a schedule");
  check_refused(file_with("<timer><daily>09:00</daily></timer>"), 2, "needs a task");
  check_refused(timer_with("<cron>99 * * * *</cron>"), 3, "minute");
  check_refused(timer_with("<cron>every 5m</cron>"), 3, "cannot hold");
  check_refused(timer_with("<cron/>"), 3, "cannot hold");
  check_refused(timer_with("<calendar-interval>2h</calendar-interval>"), 3, "2 weeks");
  check_refused(timer_with("<cron>* * * * *</cron><daily>09:00</daily>"), 3, "one schedule");
  check_refused(timer_with("<cron>* * * * *</cron><cron>1 * * * *</cron>"), 3, "twice");
  check_refused(timer_with("<cron>* * * * *</cron><delay>5m</delay>"), 3, "does not go with");
  check_refused(timer_with("<delay>5m</delay><repeat-count>2</repeat-count>"), 3, "needs <repeat-interval>");
  check_refused(timer_with("<after task='*' outcome='done'/>"), 3, "succeeded, failed and finished");
  check_refused(timer_with("<delay from='boot'>5m</delay>"), 3, "startup");
  check_refused(timer_with("<daily-window every='5m' from='09:00'/>"), 3, "'to'");
  check_refused(timer_with("<daily>09:00</daily><zone>Mars/Olympus</zone>"), 3, "Mars/Olympus");
  check_refused(timer_with("<daily>09:00</daily><start>2027-02-01</start><end>2027-01-01</end>"), 2,
                "before");
}

TEST_CASE("mistakes in a calendar") {
  check_refused(file_with("<calendar name='c'>\n<dates>2027-02-30</dates></calendar>"), 3, "2027-02-30");
  check_refused(file_with("<calendar name='c'>\n<dates>2027-02-03; zone UTC</dates></calendar>"), 3,
                "commas");
  check_refused(file_with("<calendar name='c' base='d'/>"), 2, "unknown calendar 'd'");
  check_refused(file_with("<calendar name='c' base='c'/>"), 2, "c");
}

TEST_CASE("names are unique, and references lead somewhere") {
  const std::string timer = "<timer name='n'><daily>09:00</daily><task-ref ref='t'/></timer>";
  check_refused(file_with("<task name='t' class='log'/>"), 2, "duplicate task 't'; the first is on line 1");
  check_refused(file_with(timer + "\n" + timer), 3, "duplicate timer 'n'");
  check_refused(
      file_with(
          "<timer><daily>09:00</daily>\n<task-ref ref='bakup'/></timer><task name='backup' class='c'/>"),
      3, "unknown task 'bakup'; did you mean 'backup'?");
  check_refused(timer_with("<daily>09:00</daily><calendar>none</calendar>"), 3, "unknown calendar 'none'");
  check_refused(timer_with("<after task='nobody'/>"), 3, "unknown task 'nobody'");
  CHECK(errors_in("<tasks>" + timer + "<task name='t' class='noop'/></tasks>").empty());
}

TEST_CASE("a cycle of followers is refused") {
  check_refused(timer_with("<after task='t'/>"), 3, "t -> t");
  check_refused(file_with("<task name='u' class='noop'/><timer><after task='t'/><task-ref ref='u'/></timer>"
                          "<timer><schedule>after u failed</schedule><task-ref ref='t'/></timer>"),
                2, "cycle");
}

TEST_CASE("classes are checked only when they are given") {
  const std::vector<std::string> classes{"noop", "billing.Report"};
  const std::string text = file_with("<task name='u' class='billing.Reprot'/>");
  CHECK(errors_in(text).empty());
  CHECK(errors_in(text, &classes) ==
        "f:2: class 'billing.Reprot' is not registered; did you mean 'billing.Report'?");
}

TEST_CASE("every error is listed, by line, up to a cap") {
  CHECK(errors_in(file_with(
            "<timer><daily>09:00</daily><task-ref ref='missing'/></timer>\n<task name='t' class='c'/>")) ==
        "f:2: unknown task 'missing'\nf:3: duplicate task 't'; the first is on line 1");
  const std::string many = errors_in(file_with(repeated("<task/>\n", 5000)));
  CHECK(std::ranges::count(many, '\n') == 100);
  CHECK(many.ends_with("f:102: stopped after 100 errors"));
}

TEST_CASE("lines are right in a long file, and after leading space") {
  check_refused(file_with(repeated("<!-- -->\n", 70'000) + "<task/>"), 70'002, "needs a name");
  check_refused("\n\n <?xml version='1.0'?>\n<tasks>\n<task/></tasks>", 5, "needs a name");
  check_refused("<tasks>\r\n\r\n<task/>\r\n</tasks>", 3, "needs a name");
  check_refused(file_with("\nstray\n"), 3, "unexpected text 'stray'");
}

TEST_CASE("what an error quotes stays on one short line") {
  const std::string text =
      file_with("<task name='u' class='c' recover='a&#10;" + repeated("长", 5000) + "'/>");
  check_refused(text, 2, "长...长");
  CHECK(errors_in(text).size() < 600);
}

}  // namespace
}  // namespace detent::test
