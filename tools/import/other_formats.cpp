// Files that people hand to the import and that it does not read. Each gets one error, not one for each line.

#include <detent/text.hpp>

#include <algorithm>

#include "crontab.hpp"

namespace detent::import {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> openings) {
  return std::ranges::any_of(openings, [&](std::string_view opening) { return text.starts_with(opening); });
}

/// `PERIOD DELAY NAME COMMAND`, where the period is a number of days or a macro.
bool is_anacron_job(std::string_view line) {
  const std::string_view period = take_word(line);
  const std::string_view delay = take_word(line);
  const std::string_view name = take_word(line);
  const std::string_view command = take_word(line);
  const bool is_day_field = name.find_first_not_of("0123456789*?,-/~lw") == name.npos;
  return (to_integer(period) || period.starts_with('@')) && to_integer(delay) && !is_day_field &&
         !command.empty() && !is_time_field(command);
}

/// What a file is and what to do, if this line, in lower case, is the first to say anything and gives it
/// away.
std::optional<std::string_view> advice_on_format(std::string_view line) {
  if (is_anacron_job(line)) {
    return "this is an anacrontab, not a crontab; write a <task> for each job, and a <timer> with its "
           "period, "
           "such as <calendar-interval>7 days</calendar-interval>, which also makes up for a missed run";
  }
  if (starts_with_any(line, {"[unit]", "[timer]", "[service]", "[install]"})) {
    return "this is a systemd unit, not a crontab; write a <task> with its ExecStart as the <command>, and a "
           "<timer> with the schedule that `detent next` gives for its OnCalendar";
  }
  if (line == "---" || starts_with_any(line, {"apiversion:", "kind:", "- apiversion:"})) {
    return "this is YAML, not a crontab; for a Kubernetes CronJob, write a <task> with its command, and a "
           "<timer> "
           "with its schedule as the <cron> and its timeZone as the zone";
  }
  if (starts_with_any(line, {"--", "/*", "begin;", "begin transaction", "create table", "drop table",
                             "insert into", "pgdmp", "pragma ", "sqlite format 3"})) {
    return "this is SQL or a database, not a crontab; from Quartz's tables, write the jobs as "
           "job-scheduling-data "
           "XML, and for a Detent store, load the dump into its database and use `detent copy`";
  }
  if (starts_with_any(line, {"org.quartz.", "quartz.", "spring.quartz."})) {
    return "these are Quartz's properties, which hold no jobs; import the XML file that they name, usually "
           "quartz_data.xml or quartz_jobs.xml";
  }
  return std::nullopt;
}

bool starts_as_job(std::string_view line) {
  if (line.starts_with('-')) line.remove_prefix(1);
  const std::string_view word = take_word(line);
  return word.starts_with('@') ||
         (!word.empty() && word.find_first_not_of("0123456789*?,-/~H()") == word.npos);
}

}  // namespace

void refuse_other_formats(std::string_view text, xml::Errors& errors) {
  if (starts_with_any(text, {"\xFF\xFE", "\xFE\xFF"}))
    errors.fail(1, "the file is UTF-16; a crontab must be saved as UTF-8");
  if (starts_with_any(text, {"\x1F\x8B", "PK\x03\x04"}))
    errors.fail(1, "the file is compressed; unpack it first");

  int first_strange_line = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.empty() || line.starts_with('#')) continue;
    if (first_strange_line == 0) {
      if (const auto advice = advice_on_format(lower(line.substr(0, limits::text_bytes))))
        errors.fail(number, std::string(*advice));
    }
    if (as_setting(line)) continue;
    if (starts_as_job(line)) return;
    if (first_strange_line == 0) first_strange_line = number;
  }
  if (first_strange_line == 0) return;
  errors.fail(first_strange_line,
              "this is not a crontab, since no line has five time fields and a command; the import reads "
              "crontabs and Quartz's XML, so for anything else write tasks.xml by hand");
}

}  // namespace detent::import
