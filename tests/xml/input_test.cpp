#include <iconv.h>
#include <detent/xml.hpp>

#include "reading.hpp"
#include "support/scratch.hpp"

namespace detent::test {
namespace {

std::string encoded(std::string text, const char* encoding) {
  std::string bytes(text.size() * 4 + 4, '\0');
  char* from = text.data();
  char* to = bytes.data();
  std::size_t from_left = text.size();
  std::size_t to_left = bytes.size();
  iconv_t converter = iconv_open(encoding, "UTF-8");
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  REQUIRE(from_left == 0);
  return bytes.substr(0, bytes.size() - to_left);
}

std::string declaring(const std::string& encoding) {
  return "<?xml version='1.0' encoding='" + encoding + "'?>\n";
}

void check_same(const std::string& text, const std::string& clean) {
  const Declaration left = read_text(text);
  const Declaration right = read_text(clean);
  CHECK(left.tasks == right.tasks);
  CHECK(left.triggers == right.triggers);
}

TEST_CASE("a declared encoding is honoured, across the parser's blocks") {
  std::string clean = "<tasks>\n";
  for (std::size_t i = 0; i < 300; ++i) {
    clean += "<task name='日程" + std::to_string(i) + "' class='c'><desc>" + repeated("每天", i) +
             "</desc></task>\n";
  }
  clean += "</tasks>";
  for (const char* encoding : {"GBK", "gb2312", "GB18030", "Big5", "UTF-16", "UTF-16BE", "UTF-8"}) {
    INFO(std::string(encoding));
    check_same(encoded(declaring(encoding) + clean, encoding), clean);
  }
  check_same("\xEF\xBB\xBF" + clean, clean);
  check_same(encoded(declaring("UTF-8") + clean, "UTF-16"), clean);  // Notepad's "Unicode"
}

TEST_CASE("the bytes of a backslash and a tilde are those characters, in any encoding") {
  // The second bytes of 表 and ソ in Shift_JIS are that of a backslash, and ミ's is that of a tilde.
  const std::vector<std::pair<const char*, std::string>> samples = {
      {"Shift_JIS", "表ソミ〜￥"}, {"sjis", "表ソミ"}, {"MS_Kanji", "ｱ表"},      {"Shift_JISX0213", "表ソ①"},
      {"windows-31j", "表ソ①"},    {"EUC-JP", "表ソ"}, {"ISO-2022-JP", "表ソa"}, {"JOHAB", "한글"},
      {"EUC-KR", "한글"},          {"Big5", "功許"}};
  for (const auto& [encoding, word] : samples) {
    INFO(std::string(encoding));
    const auto file = [](const std::string& text) {
      return "<tasks><task name='t'><command>" + repeated(text + R"(\; ~/)", 3000) + "</command>" +
             R"(<env name='A' value='\~&#165;&#x20A9;&#x203E;'/></task></tasks>)";
    };
    check_same(declaring(encoding) + file(encoded(word, encoding)), file(word));
  }
  CHECK(errors_in(declaring("x-sjis") + file_with("")).empty());
  const std::string blocks =
      declaring("Shift_JIS") + file_with(repeated("<!-- a -->\n", 1000) + "<!-- \xFF\xFF -->");
  check_refused(blocks, 1003, "not in the encoding");
  check_refused(declaring("x-IBM943") + file_with(""), 1, "no backslash");
  check_refused(declaring("Shift_JIS") + file_with("") + "\x95", 4, "not in the encoding");
}

TEST_CASE("a byte-order mark outranks the declaration") {
  const std::string clean = file_with("<task name='é表' class='c'/>");
  for (const char* declared : {"ISO-8859-1", "Shift_JIS"}) {
    check_same("\xEF\xBB\xBF" + declaring(declared) + clean, clean);
    check_same(encoded(declaring(declared) + clean, "UTF-16"), clean);
  }
}

TEST_CASE("a wrong encoding is named as the cause") {
  const std::string text = file_with("<task name='u' class='c'>\n<desc>每天</desc></task>");
  check_refused(encoded(text, "GBK"), 3, "not UTF-8");
  check_refused(declaring("GBK") + file_with("<!-- \xFF\xFF -->"), 3, "not in the encoding");
  check_refused(declaring("GBK") + file_with("") + "\n\xFF\xFF\n", 5, "not in the encoding");
  check_refused(declaring("Klingon") + text, 1, "Klingon");
}

TEST_CASE("case, spaces and line ends change nothing") {
  check_same(
      "<!DOCTYPE TASKS>\r\n<TASKS>\r\n<Task NAME=' t ' Overlap=' SKIP ' RECOVER='True' Timeout='1H'>\r\n"
      "<COMMAND>\r\n a\r\nb \r\n</COMMAND></Task><task name='u'><HTTP METHOD='post' URL=' http://x '/></task>"
      "<TIMER MISFIRE='Fire-Once' zone=' UTC '><Repeat-Interval> 60 S </Repeat-Interval>"
      "<TASK-REF REF=' t'/></TIMER></TASKS>\r\n",
      "<tasks><task name='t' overlap='skip' recover='true' timeout='1h'><command>a\nb</command></task>"
      "<task name='u'><http method='POST' url='http://x'/></task>"
      "<timer misfire='fire-once' zone='UTC'><repeat-interval>1m</repeat-interval><task-ref "
      "ref='t'/></timer></tasks>");
}

TEST_CASE("no beginning of a file passes for the whole") {
  const std::string whole =
      declaring("UTF-8") + file_with("<!-- 每天 --><timer><daily>09:00</daily><task-ref ref='t'/></timer>");
  for (std::size_t size = 0; size < whole.size(); ++size)
    CHECK(errors_in(whole.substr(0, size)).starts_with("f:"));
  check_refused(" \n", 1, "empty");
  check_refused("<tasks>\n<timer>\n<cron>0 4", 3, "ends before <cron> of line 3 is closed");
  CHECK_FALSE(errors_in(whole + std::string(100, '\0') + "<task/>").empty());
}

TEST_CASE("malformed XML") {
  check_refused(file_with("<task name='u'><command>a && b</command></task>"), 2, "&amp;");
  check_refused(file_with("<task name='u'><http url='http://x?a=1&b=2'/></task>"), 2, "&amp;");
  check_refused(file_with("<timer></task>"), 2, "mismatch");
  check_refused("<tasks/>\n<tasks/>", 2, "malformed XML");
  check_refused("0 6 * * * ./backup.sh\n", 1, "detent import");
  check_refused("<job-scheduling-data/>", 1, "detent import");
}

TEST_CASE("a file that cannot be read") {
  const Scratch scratch;
  CHECK_THROWS_WITH_AS(read_tasks_file(scratch / "none.xml"),
                       doctest::Contains("none.xml: cannot read: No such"), InvalidInput);
  CHECK_THROWS_WITH_AS(read_tasks_file(scratch.path()), doctest::Contains("Is a directory"), InvalidInput);
}

TEST_CASE("entities and DTDs are never read") {
  const Scratch scratch;
  const std::string secret = scratch.write("secret", "hidden");
  const std::string dtd = scratch.write("tasks.dtd", "<!ENTITY e 'hidden'>");
  const std::string body = file_with("<task name='u'><command>echo &e;</command></task>");
  check_refused("<!DOCTYPE tasks [<!ENTITY e SYSTEM '" + secret + "'>]>" + body, 1,
                "may not declare entities");
  check_refused("<!DOCTYPE tasks [<!ENTITY % p SYSTEM '" + dtd + "'>%p;]>" + body, 1, "may not declare");
  check_refused("<!DOCTYPE tasks [<!ENTITY a 'x'><!ENTITY e '&a;&a;'>]>" + body, 1, "may not declare");
  check_refused("<!DOCTYPE tasks [<!ATTLIST task host (a|b) 'a'>]>" + body, 1, "may not declare");
  check_refused("<!DOCTYPE tasks SYSTEM '" + dtd + "'>" + body, 2, "'e' not defined");
}

TEST_CASE("limits") {
  const auto attributes = [](const std::string& prefix, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += " " + prefix + std::to_string(i) + "='u:x'";
    return file_with("<task" + text + "/>");
  };
  check_refused(attributes("a", 101), 2, "limit of 100 attributes");
  check_refused(attributes("a", 200'000), 2, "limit of 100 attributes");
  check_refused(attributes("xmlns:a", 200'000), 2, "limit of 100 attributes");
  check_refused(file_with(repeated("<task>", 100'000)), 2, "limit of 32 levels");
  check_refused(file_with("<task>" + repeated("<param/>", 100'001) + "</task>"), 2, "in one definition");
  check_refused(file_with("<task><desc>" + std::string(3 << 20, 'x') + "</desc></task>"), 2,
                "bytes in one value");
  check_refused(file_with("<task name='" + std::string(256, 'x') + "' class='c'/>"), 2, "limit of 255");

  std::string instructions;
  for (int i = 0; i < 20'000; ++i) instructions += "<?x" + std::to_string(i) + "?>";
  check_refused(file_with(instructions), 2, "different names");

  const Scratch scratch;
  const std::string huge = scratch.write("huge.xml", "<tasks>");
  std::filesystem::resize_file(huge, limits::xml_bytes + 1);
  CHECK_THROWS_WITH_AS(read_tasks_file(huge), doctest::Contains("limit of 512 MiB"), InvalidInput);
}

TEST_CASE("a file may hold more than one definition may") {
  const std::string timer = "<timer><repeat-interval>1m</repeat-interval><task-ref ref='t'/></timer>\n";
  CHECK(read_text(file_with(repeated(timer, 30'000))).triggers.size() == 30'000);
}

}  // namespace
}  // namespace detent::test
