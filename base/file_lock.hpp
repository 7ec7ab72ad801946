#pragma once

#include <filesystem>

#include "file_descriptor.hpp"

// A lock on a whole file, which lasts for as long as any process has that descriptor open.

namespace detent {

/// Throws std::system_error if somebody else holds it.
void lock_file(const FileDescriptor& file, const std::filesystem::path& path);

enum class FileLock { held, free, no_file };
FileLock probe_lock(const std::filesystem::path& path);

}  // namespace detent
