#pragma once

#include <optional>
#include <string>
#include <string_view>

// For text that format 1's release stored. Each gives text that means now what the given text meant then, or
// nothing if that needs no change or never had a meaning.

namespace detent::triggers {

std::optional<std::string> respell_schedule(std::string_view text);
std::optional<std::string> respell_calendar(std::string_view rules);
/// `text` is plain.
std::optional<std::string> respell_cron(std::string_view text);

}  // namespace detent::triggers
