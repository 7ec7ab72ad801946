#pragma once

#include <doctest/doctest.h>
#include <detent/error.hpp>
#include <detent/tasks_file.hpp>

#include <algorithm>

#include "import.hpp"
#include "support/scratch.hpp"

namespace detent::test {

/// A source file, imported and then read as any tasks.xml is.
struct Imported : Declaration {
  explicit Imported(const std::string& source, const import::Options& options = {}) {
    const Scratch scratch;
    result = import::convert(scratch.write("source", source), options);
    std::istringstream text(result.xml);
    static_cast<Declaration&>(*this) = read_tasks_file(text, "/etc/app/tasks.xml");
  }

  bool notes(int line, std::string_view words) const {
    return std::ranges::any_of(result.notes, [&](const std::string& note) {
      return note.contains("source:" + std::to_string(line) + ": ") && note.contains(words);
    });
  }

  import::Result result;
};

/// Returns all the errors.
inline std::string check_not_imported(const std::string& source, int line, std::string_view cause,
                                      const import::Options& options = {}) {
  const Scratch scratch;
  std::string errors;
  try {
    import::convert(scratch.write("source", source), options);
  } catch (const InvalidInput& error) {
    errors = error.what();
  }
  INFO(source.substr(0, 300), "\ngave: ", errors);
  CHECK(errors.starts_with(scratch / "source:" + std::to_string(line) + ": "));
  CHECK(errors.contains(cause));
  return errors;
}

}  // namespace detent::test
