#include <detent/text.hpp>

#include <doctest/doctest.h>

#include <vector>

using namespace detent;

TEST_CASE("trim takes pasted spaces too") {
  CHECK(trim(" \t a b\r\n") == "a b");
  CHECK(trim("\u3000\u00a0日程 \u00a0") == "日程");
  CHECK(trim(" \n ").empty());
}

TEST_CASE("split keeps empty pieces") {
  CHECK(split("a,;b,", ",;") == std::vector<std::string_view>{"a", "", "b", ""});
  CHECK(split("", ",").size() == 1);
}

TEST_CASE("to_integer takes the whole text or nothing") {
  CHECK(to_integer("-42") == -42);
  CHECK(to_integer("+007") == 7);
  for (const char* text : {"", "+", "+-1", "1.5", "1 ", "0x10", "9223372036854775808"})
    CHECK(!to_integer(text));
}

TEST_CASE("a suggestion is made only for a near miss") {
  const std::vector<std::string> names = {"backup", "report", "reports"};
  CHECK(suggestion("bakcup", names) == "; did you mean 'backup'?");
  CHECK(suggestion("REPORT", names) == "; did you mean 'report'?");
  CHECK(suggestion("invoice", names).empty());
}

TEST_CASE("an excerpt is safe for a terminal, and short") {
  CHECK(excerpt("a\x1b[2J\nb") == "'a\\x1b[2J\\x0ab'");
  CHECK(excerpt(std::string(79, 'x') + "日程") == "'" + std::string(79, 'x') + "...'");
}

TEST_CASE("stored hashes never change") {
  CHECK(stable_hash("") == 0xefd01f60ba992926U);
  CHECK(stable_hash("billing/报表") == 0xa52df6af038b243cU);
}
