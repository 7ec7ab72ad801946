#pragma once

#include "plan.hpp"

namespace detent::import {

/// Removes the first word from `text`, with the white space around it, and returns it.
std::string_view take_word(std::string_view& text);

/// Detent's text for five crontab fields, or six or seven of Quartz's. What those schedulers accept and
/// Detent refuses or reads otherwise is rewritten, with a note. A date that never comes gives nothing. Throws
/// InvalidInput.
std::optional<std::string> carry_cron(std::vector<std::string> fields, int line, Plan& plan);

}  // namespace detent::import
