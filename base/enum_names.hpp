#pragma once

#include <fmt/format.h>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <array>

namespace detent {

/// The enumerator whose name, in `names`, is `text`.
template <class Enum, std::size_t size>
Enum parse_name(std::string_view what, const std::array<std::string_view, size>& names,
                std::string_view text) {
  auto found = std::ranges::find(names, text);
  if (found == names.end()) found = std::ranges::find(names, lower(trim(text)));
  if (found == names.end()) {
    throw InvalidInput(fmt::format("'{}' is not {}; use one of {}", text, what, fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace detent
