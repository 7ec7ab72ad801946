#pragma once

#include <string>
#include <string_view>

namespace detent {

/// `bytes` with whatever is not UTF-8 text, NUL included, replaced by U+FFFD.
std::string as_text(std::string_view bytes);
bool is_text(std::string_view bytes);

}  // namespace detent
