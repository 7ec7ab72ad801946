#pragma once

#include <doctest/doctest.h>
#include <detent/error.hpp>
#include <detent/tasks_file.hpp>

#include <sstream>

namespace detent::test {

inline Declaration read_text(const std::string& text, const std::vector<std::string>* classes = nullptr) {
  std::istringstream input(text);
  return read_tasks_file(input, "/etc/app/tasks.xml", classes);
}

/// A file with the task `t`, and `body` from line 2 on.
inline std::string file_with(const std::string& body) {
  return "<tasks><task name='t' class='noop'/>\n" + body + "\n</tasks>";
}

/// The errors in a file called `f`; nothing if it is sound.
inline std::string errors_in(const std::string& text, const std::vector<std::string>* classes = nullptr) {
  std::istringstream input(text);
  try {
    read_tasks_file(input, "f", classes);
    return "";
  } catch (const InvalidInput& error) {
    return error.what();
  }
}

/// The file has exactly one error, on `line`, and it holds `cause`.
inline void check_refused(const std::string& text, int line, std::string_view cause) {
  const std::string errors = errors_in(text);
  INFO(text.substr(0, 300), "\ngave: ", errors);
  CHECK(errors.starts_with("f:" + std::to_string(line) + ": "));
  CHECK(errors.contains(cause));
  CHECK(!errors.contains('\n'));
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace detent::test
