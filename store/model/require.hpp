#pragma once

#include <fmt/format.h>
#include <detent/error.hpp>

#include <algorithm>

// What the model's checks are written with.

namespace detent::store {

template <class... Args>
void require(bool condition, fmt::format_string<Args...> cause, Args&&... args) {
  if (!condition) throw InvalidInput(fmt::format(cause, std::forward<Args>(args)...));
}

inline bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

}  // namespace detent::store
