#pragma once

#include <optional>
#include <string_view>

namespace detent::server {

/// A file that the build put into the program, by its path from this folder: `console/app.js`.
std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace detent::server
