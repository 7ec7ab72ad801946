#pragma once

#include "plan.hpp"

#include <array>

// What Quartz's cron expressions and a crontab's time fields have in common.

namespace detent::import {

/// Removes the first word from `text`, with the white space around it, and returns it.
std::string_view take_word(std::string_view& text);

using CronFields = std::vector<std::string>;

/// The values of one field.
struct FieldRange {
  int least;
  int count;
  std::string_view names;  ///< Three letters each, from `least` on.

  /// Of a number or a name.
  std::optional<std::int64_t> value_of(std::string_view text) const;
  /// In capitals. A value past the last wraps round.
  std::string name_of(std::int64_t value) const;
  bool operator==(const FieldRange&) const = default;
};

inline constexpr FieldRange sixty_values{0, 60};
inline constexpr FieldRange hour_values{0, 24};
inline constexpr FieldRange day_values{1, 31};
inline constexpr FieldRange month_values{1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"};
inline constexpr FieldRange crontab_weekdays{0, 7, "sun mon tue wed thu fri sat"};
inline constexpr FieldRange quartz_weekdays{1, 7, crontab_weekdays.names};

/// One item of a field: `first-last/step`, or cronie's `first~last/step`.
struct CronItem {
  explicit CronItem(std::string_view written);

  /// `first`, or the field's least value where that is `*` or missing.
  std::string start(FieldRange field) const;
  /// The text, or only its start if the step is one that gives no second value, which Detent refuses.
  std::string without_idle_step(FieldRange field) const;

  std::string_view text;
  std::string_view range;
  std::string_view first;
  std::string_view last;
  std::optional<std::int64_t> step;
};

/// A field with each item replaced by what `rewrite` gives, and left out if that is empty.
std::string rewrite_items(std::string_view field, const std::function<std::string(const CronItem&)>& rewrite);

std::string spaced(const CronFields& fields);

/// Five, six or seven fields as a schedule, or nothing if their date never comes. Throws InvalidInput.
std::optional<std::string> schedule_of(const CronFields& fields);

}  // namespace detent::import
