#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace detent::triggers {

/// For text that is not a schedule: whose spelling it is and what to write in its place, if that can be told.
std::optional<std::string> advice_on_schedule(std::string_view text);

/// Whether `Schedule::parse` takes the text.
bool is_schedule(std::string_view text);

}  // namespace detent::triggers
