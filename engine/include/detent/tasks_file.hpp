#pragma once

#include <detent/definitions.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace detent {

/// Reads a tasks.xml, which changes nothing. `file` in the result is absolute, and so is each task's `dir`
/// unless it starts with `~`. Given `classes`, a task that names any other class is an error.
/// Throws InvalidInput with a `file:line: cause` line for each error.
Declaration read_tasks_file(const std::filesystem::path& file,
                            const std::vector<std::string>* classes = nullptr);

}  // namespace detent
