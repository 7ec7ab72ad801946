#include "cron_expression.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

namespace detent::import {
namespace {

constexpr std::size_t name_letters = 3;

bool parses_with_any(std::size_t field, CronFields fields) {
  fields[field] = "*";
  try {
    Schedule::parse(spaced(fields));
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
  word = word.substr(0, word.find("\u00a0"));  // Text from a web page has no-break spaces.
  text = trim(text.substr(word.size()));
  return word;
}

std::optional<std::int64_t> FieldRange::value_of(std::string_view text) const {
  if (const auto number = to_integer(text)) return number;
  const auto place =
      text.size() < name_letters ? names.npos : names.find(lower(text.substr(0, name_letters)));
  if (place == names.npos) return std::nullopt;
  return least + static_cast<std::int64_t>(place / (name_letters + 1));
}

std::string FieldRange::name_of(std::int64_t value) const {
  return upper(
      names.substr(static_cast<std::size_t>((value - least) % count) * (name_letters + 1), name_letters));
}

CronItem::CronItem(std::string_view written) : text(written), range(text.substr(0, text.find('/'))) {
  if (range.size() < text.size()) step = to_integer(text.substr(range.size() + 1));
  first = range.substr(0, range.find_first_of("-~"));
  if (first.size() < range.size()) last = range.substr(first.size() + 1);
}

std::string CronItem::start(FieldRange field) const {
  return first.empty() || first == "*" ? std::to_string(field.least) : std::string(first);
}

std::string CronItem::without_idle_step(FieldRange field) const {
  return step > field.count || (step == 0 && to_integer(range)) ? start(field) : std::string(text);
}

std::string rewrite_items(std::string_view field,
                          const std::function<std::string(const CronItem&)>& rewrite) {
  std::vector<std::string> items;
  for (const std::string_view item : split(field, ",")) {
    if (item.empty()) throw InvalidInput(fmt::format("the list {} has an empty item", excerpt(field)));
    if (std::string rewritten = rewrite(CronItem(item)); !rewritten.empty())
      items.push_back(std::move(rewritten));
  }
  return fmt::to_string(fmt::join(items, ","));
}

std::string spaced(const CronFields& fields) { return fmt::to_string(fmt::join(fields, " ")); }

std::optional<std::string> schedule_of(const CronFields& fields) {
  std::string text = spaced(fields);
  try {
    Schedule::parse(text);
    return text;
  } catch (const InvalidInput&) {
    // `0 0 31 2 *` is a common way to switch a job off: the day and the month are each sound, but not
    // together.
    const std::size_t day = fields.size() == 5 ? 2 : 3;
    if (parses_with_any(day, fields) && parses_with_any(day + 1, fields)) return std::nullopt;
    throw;
  }
}

}  // namespace detent::import
