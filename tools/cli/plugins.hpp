#pragma once

#include <detent/plugin.hpp>

namespace detent::cli {

/// The classes of all these shared libraries, which stay loaded for good. Throws InvalidInput.
Plugin load_plugins(const std::vector<std::string>& files);

}  // namespace detent::cli
