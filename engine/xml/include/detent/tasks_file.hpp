#pragma once

#include <detent/definitions.hpp>

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace detent {

namespace limits {
inline constexpr std::size_t file_definitions = 2'000'000;  ///< Tasks, timers and calendars in one file.
}

/// Reads a tasks.xml, which changes nothing. `file` in the result is absolute, and so is each task's `dir`
/// unless it starts with `~`. Given `classes`, a task that names any other class is an error.
/// Throws InvalidInput with a `file:line: cause` line for each error.
Declaration read_tasks_file(const std::filesystem::path& file,
                            const std::vector<std::string>* classes = nullptr);

/// The same for text that is already at hand, read as if it were in `file`.
Declaration read_tasks_file(std::istream& text, const std::filesystem::path& file,
                            const std::vector<std::string>* classes = nullptr);

/// Text that differs whenever the file at that path does, or is missing. It is never empty.
std::string file_version(const std::filesystem::path& file);

}  // namespace detent
