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
};

/// Second, minute, hour, day and month.
constexpr std::array<FieldRange, 5> field_ranges{{{0, 60}, {0, 60}, {0, 24}, {1, 31}, {1, 12}}};

std::string spaced(const std::vector<std::string>& fields) { return fmt::to_string(fmt::join(fields, " ")); }

bool parses(const std::vector<std::string>& fields) {
  try {
    Schedule::parse(spaced(fields));
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

/// A step longer than its field, as in `*/90`, matches only its first value, and so does Quartz's `5/0`.
/// cronie's `0~30` is one value picked at random, so the first will do.
std::string single_value(const std::string& field, FieldRange range) {
  const auto slash = field.find('/');
  const std::int64_t step = slash == field.npos ? 1 : to_integer(field.substr(slash + 1)).value_or(1);
  const bool never_steps = step > range.count || (step == 0 && to_integer(field.substr(0, slash)));
  const bool random = slash == field.npos && field.find('~') != field.npos;
  if ((!never_steps && !random) || field.find(',') != field.npos) return field;
  const std::string first = field.substr(0, field.find_first_of("-/~"));
  return first.empty() || first == "*" ? std::to_string(range.least) : first;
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
  const std::size_t first_range = fields.size() == 5 ? 1 : 0;
  const std::size_t day = 3 - first_range;
  // With no `?`, Detent could not tell Quartz's weekday numbers from Spring's.
  if (first_range == 0 && fields[day] == "*" && fields[day + 2] != "*" && fields[day + 2] != "?")
    fields[day] = "?";
  const std::string written = spaced(fields);
  if (parses(fields)) return written;

  for (std::size_t i = first_range; i < field_ranges.size(); ++i) {
    fields[i - first_range] = single_value(fields[i - first_range], field_ranges.at(i));
  }
  if (!parses(fields) && never_comes(fields, day)) {
    plan.note(line, fmt::format("'{}' names a date that never comes, so it has no timer", written));
    return std::nullopt;
  }
  Schedule::parse(spaced(fields));
  plan.note(line, fmt::format("'{}' is written as '{}': such a step, or a random range, is one value",
                              written, spaced(fields)));
  return spaced(fields);
}

}  // namespace detent::import
