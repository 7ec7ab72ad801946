#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace detent::http {

/// The whole of a regular file; a pipe would hold up every call. Throws Error, which calls the file `label`.
std::string read_small_file(const std::filesystem::path& path, std::string_view label,
                            std::size_t most_bytes);

}  // namespace detent::http
