#include <detent/text.hpp>
#include <detent/timeline.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "cron_expression.hpp"
#include "quartz.hpp"

namespace detent::import {
namespace {

constexpr std::array quartz_fields{sixty_values, sixty_values, hour_values,
                                   day_values,   month_values, quartz_weekdays};

struct QuartzExpression {
  enum Position { second, minute, hour, day, month, weekday, year };

  explicit QuartzExpression(std::string_view text) {
    for (std::string_view rest = text; !rest.empty();) fields.emplace_back(take_word(rest));
    if (fields.size() != 6 && fields.size() != 7) {
      throw InvalidInput(fmt::format("'{}' is not a Quartz expression of six or seven fields", text));
    }
    // With no `?`, Detent could not tell Quartz's weekday numbers from Spring's.
    constexpr std::array<std::string_view, 5> every_day{"*", "*/1", "1/1", "/1", "1-31"};
    if (std::ranges::contains(every_day, fields[day]) && fields[weekday] != "*" && fields[weekday] != "?") {
      fields[day] = "?";
    }
  }

  /// The 2 of `MON/2`.
  std::optional<std::int64_t> week_step() const {
    for (const std::string_view text : split(fields[weekday], ",")) {
      const CronItem item(text);
      const bool is_one_name =
          !to_integer(item.range) && quartz_weekdays.value_of(item.range) && item.last.empty();
      if (is_one_name && item.step > 1) return item.step;
    }
    return std::nullopt;
  }

  /// Quartz reads no step after a name, and takes `*/0` for `*`.
  CronFields without_unread_steps() const {
    CronFields carried = fields;
    for (std::size_t i = 0; i < quartz_fields.size(); ++i) {
      carried[i] = rewrite_items(fields[i], [range = quartz_fields[i]](const CronItem& item) {
        const bool is_unread =
            item.step && (!to_integer(item.start(range)) || (item.step == 0 && item.range == "*"));
        return is_unread ? std::string(item.range) : item.without_idle_step(range);
      });
    }
    return carried;
  }

  CronFields fields;
};

/// Quartz.NET's `MON/2` is every second Monday. `weekly` is the expression without the step.
void read_every_nth_week(const CronFields& weekly, std::int64_t weeks, Timer& timer) {
  using enum QuartzExpression::Position;
  const auto hours = to_integer(weekly[hour]);
  const auto minutes = to_integer(weekly[minute]);
  const auto seconds = to_integer(weekly[second]);
  const bool all_year = weekly[month] == "*" && (weekly.size() == year || weekly[year] == "*");
  if (!hours || !minutes || !seconds || !all_year || weekly[weekday].contains(',') || weeks > 5) {
    throw InvalidInput(
        fmt::format("to Quartz.NET, a day's name with /{0} is every {0} weeks, which is imported only for "
                    "one day, one time of day, "
                    "every month and at most 5 weeks; give each time a trigger, and bound it with end-time",
                    weeks));
  }
  Trigger& trigger = timer.trigger;
  const Zone zone = trigger.zone.empty() ? Zone::local() : Zone::named(trigger.zone);
  const Instant from = trigger.start.value_or(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  const auto first_time = [&](const std::string& schedule, Instant anchor) {
    return Timeline{Schedule::parse(schedule), zone, anchor}.first().value_or(anchor);
  };
  const std::string time = fmt::format("{:02}:{:02}:{:02}", *hours, *minutes, *seconds);
  // Unless the time of day next comes on the right day, it passes over all but the last of those weeks.
  Instant first = first_time(spaced(weekly), from);
  if (first != first_time("daily " + time, from)) {
    first = first_time(spaced(weekly), first + std::chrono::weeks(weeks - 1) - std::chrono::days(1));
  }
  const std::string stamp = format_instant(first, zone);
  timer.start = stamp.substr(0, stamp.find('T'));
  trigger.start = parse_instant(timer.start, zone);
  trigger.schedule = fmt::format("every {} weeks at {}", weeks, time);
}

}  // namespace

void read_quartz_cron(const xml::Node& expression, Quartz quartz, Timer& timer, Plan& plan) {
  const QuartzExpression written(expression.text);
  const CronFields carried = written.without_unread_steps();
  const std::optional<std::string> schedule = schedule_of(carried);
  const auto note = [&](const std::string& text) {
    plan.note(expression.line, fmt::format("'{}' {}", spaced(written.fields), text));
  };
  if (!schedule) return note("names a date that never comes, so it has no timer");

  const std::optional<std::int64_t> weeks = written.week_step();
  if (weeks && quartz == Quartz::dotnet) {
    read_every_nth_week(carried, *weeks, timer);
    return note(fmt::format(
        "is '{}', as Quartz.NET reads it; the weeks count from {}, so change the timer's start if "
        "it runs in other weeks now",
        timer.trigger.schedule, timer.start));
  }
  timer.trigger.schedule = *schedule;
  if (carried == written.fields) return;
  note(fmt::format("is written as '{}', which is how Quartz reads its steps{}", *schedule,
                   weeks ? fmt::format("; Quartz.NET would run it every {} weeks", *weeks) : ""));
}

}  // namespace detent::import
