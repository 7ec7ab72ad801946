#pragma once

#include "cron_expression.hpp"
#include "readings.hpp"

namespace detent::import {

void read_crontab(std::string_view text, const Options& options, Plan& plan);

/// Removes the first line from `text`, and returns it without the white space at its ends.
std::string_view take_line(std::string_view& text);

struct Setting {
  std::string_view name;
  std::string_view value;
};

/// `NAME = value`, either side perhaps in quotes. cron expands nothing in the value.
std::optional<Setting> as_setting(std::string_view line);

/// Fails with one error, which says what to do, if the text is some other kind of file than a crontab.
void refuse_other_formats(std::string_view text, xml::Errors& errors);

/// Whether a word reads as a field of numbers or weekdays, such as `*`, `1-5` or `FRI#3`.
bool is_time_field(std::string_view word);

/// How many time fields supercronic finds in a job's line: five, six with the year, or seven with seconds
/// too.
std::size_t count_supercronic_fields(std::string_view line);

/// Detent's schedule for a line's time fields, or nothing if they never match. Throws InvalidInput.
std::optional<std::string> read_crontab_times(const CronFields& fields, int line, const Readings& readings,
                                              Plan& plan);

/// Sets the task's command from the rest of a crontab line, and returns it without its input. `task.shell` is
/// the crontab's, and may be changed.
std::string read_cron_command(std::string_view text, Task& task, int line, const Readings& readings);

/// Whether a command seems to leave something running with `&`.
bool starts_background_job(std::string_view command);

/// A short name for what a command runs: `manage-send_digest` for `cd /app && python3 manage.py send_digest`.
std::string name_of_command(std::string_view command);

}  // namespace detent::import
