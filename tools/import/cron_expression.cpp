#include "cron_expression.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace detent::import {
namespace {

struct FieldRange {
  int least;
  int count;
  std::string_view names;  ///< Three letters each, from `least` on.
};

/// Second, minute, hour, day, month and a crontab's day of the week.
constexpr std::array<FieldRange, 6> field_ranges{{{0, 60},
                                                  {0, 60},
                                                  {0, 24},
                                                  {1, 31},
                                                  {1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
                                                  {0, 7, "sun mon tue wed thu fri sat"}}};
constexpr FieldRange quartz_weekdays{1, 7};

std::string spaced(const std::vector<std::string>& fields) { return fmt::to_string(fmt::join(fields, " ")); }

bool parses(const std::vector<std::string>& fields) {
  try {
    Schedule::parse(spaced(fields));
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

/// One item of a field: `first-last/step`, or cronie's `first~last/step`.
struct CronItem {
  explicit CronItem(std::string_view text) : range(text.substr(0, text.find('/'))) {
    if (range.size() < text.size()) step = to_integer(text.substr(range.size() + 1));
    first = range.substr(0, range.find_first_of("-~"));
    if (first.size() < range.size()) last = range.substr(first.size() + 1);
  }

  std::string_view range;
  std::string_view first;
  std::string_view last;
  std::optional<std::int64_t> step;
};

/// An item that gives Detent the values that `text` gives its own scheduler.
std::string carry_item(std::string_view text, FieldRange range, bool is_quartz) {
  const CronItem item(text);
  std::string first =
      item.first.empty() || item.first == "*" ? std::to_string(range.least) : std::string(item.first);
  // Quartz reads no step after a name, and takes `*/0` for `*`.
  if (is_quartz && item.step && (!to_integer(first) || (item.step == 0 && item.range == "*"))) {
    return std::string(item.range);
  }
  if (item.step > range.count || (item.step == 0 && to_integer(item.range))) return first;
  if (!item.range.contains('~')) return std::string(text);
  // cronie picks where to start at random, so the lowest will do.
  if (!item.step) return first;
  return fmt::format("{}{}{}/{}", first, item.last.empty() ? "" : "-", item.last, *item.step);
}

/// With `keeps_star`, a field that starts with `*` still does.
std::string carry_field(std::string_view field, FieldRange range, bool is_quartz, bool keeps_star) {
  std::vector<std::string> items;
  for (const std::string_view item : split(field, ",")) items.push_back(carry_item(item, range, is_quartz));
  if (keeps_star && field.starts_with('*') && !items.front().starts_with('*')) {
    items.front() = fmt::format("*/{}", range.count);
  }
  return fmt::to_string(fmt::join(items, ","));
}

/// Of the first such range in a crontab's field that Detent can read.
void note_backward_range(std::string_view field, FieldRange range, int line, Plan& plan) {
  const auto value_of = [&](std::string_view text) {
    const auto place = static_cast<std::int64_t>(range.names.find(lower(text.substr(0, 3))));
    return to_integer(text).value_or(range.least + place / 4);
  };
  for (const std::string_view text : split(field, ",")) {
    const CronItem item(text);
    if (item.last.empty() || lower(item.first) == "l" || value_of(item.first) <= value_of(item.last))
      continue;
    return plan.note(line,
                     fmt::format("'{}' wraps round, so the job runs at times when Debian's cron, to which "
                                 "such a range is empty, does not run it",
                                 item.range));
  }
}

/// `0 0 31 2 *` is a common way to switch a job off: the day and the month are each sound, but not together.
bool never_comes(const std::vector<std::string>& fields, std::size_t day) {
  const auto without = [&](std::size_t field) {
    std::vector<std::string> others = fields;
    others[field] = "*";
    return others;
  };
  return parses(without(day)) && parses(without(day + 1));
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
  word = word.substr(0, word.find("\u00a0"));  // Text from a web page has no-break spaces.
  text = trim(text.substr(word.size()));
  return word;
}

std::optional<std::string> carry_cron(std::vector<std::string> fields, int line, Plan& plan) {
  const bool is_quartz = fields.size() > 5;
  const std::size_t day = is_quartz ? 3 : 2;
  const std::size_t weekday = day + 2;
  const auto range_of = [&](std::size_t i) {
    return is_quartz && i == weekday ? quartz_weekdays : field_ranges.at(is_quartz ? i : i + 1);
  };
  // With no `?`, Detent could not tell Quartz's weekday numbers from Spring's.
  constexpr std::array<std::string_view, 5> every_day{"*", "*/1", "1/1", "/1", "1-31"};
  if (is_quartz && std::ranges::count(every_day, fields[day]) != 0 && fields[weekday] != "*" &&
      fields[weekday] != "?")
    fields[day] = "?";
  const std::string written = spaced(fields);

  // Of a crontab's two day fields, both must match if one starts with `*`, and otherwise either.
  const bool star_counts = !is_quartz && fields[day] != "*" && fields[weekday] != "*";
  for (std::size_t i = 0; i <= weekday; ++i) {
    fields[i] = carry_field(fields[i], range_of(i), is_quartz, star_counts && (i == day || i == weekday));
  }
  if (!parses(fields) && never_comes(fields, day)) {
    plan.note(line, fmt::format("'{}' names a date that never comes, so it has no timer", written));
    return std::nullopt;
  }
  std::string carried = spaced(fields);
  Schedule::parse(carried);
  if (carried != written) {
    plan.note(line, fmt::format("'{}' is written as '{}', which is {}", written, carried,
                                written.contains('~') ? "the earliest that it could pick"
                                : is_quartz           ? "how Quartz reads its steps"
                                                      : "how cron reads its steps"));
  }
  for (std::size_t i = 0; !is_quartz && i <= weekday; ++i)
    note_backward_range(fields[i], range_of(i), line, plan);
  return carried;
}

}  // namespace detent::import
