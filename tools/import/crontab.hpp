#pragma once

#include "plan.hpp"

namespace detent::import {

void read_crontab(std::string_view text, bool has_user_column, Plan& plan);

/// Sets the task's command from the rest of a crontab line. What follows a bare `%` is the command's input.
/// `task.shell` is the crontab's, and may be changed. Returns whether there is input.
bool set_cron_command(std::string_view text, Task& task);

/// A short name for what a command runs: `manage-send_digest` for `cd /app && python3 manage.py send_digest`.
std::string name_of_command(std::string_view command);

/// Whether a command seems to leave something running with `&`.
bool starts_background_job(std::string_view command);

}  // namespace detent::import
