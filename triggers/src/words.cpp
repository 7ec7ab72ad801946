#include "words.hpp"

#include "spelling.hpp"

#include <fmt/format.h>

#include <bit>

namespace detent::triggers {
namespace {

using Namer = std::string (*)(int);

std::string numeral(int number) { return std::to_string(number); }
std::string month_name(int month) { return std::string(month_names[month - 1]); }
std::string weekday_name(int day) { return std::string(weekday_names[day % 7]); }

std::string ordinal(int number) {
  constexpr std::array suffixes = {"th", "st", "nd", "rd"};
  const int last_digit = number % 10;
  return numeral(number) + suffixes[number / 10 == 1 || last_digit > 3 ? 0 : last_digit];
}

std::vector<int> members(Bits set) {
  std::vector<int> numbers;
  for (; set != 0; set &= set - 1) numbers.push_back(std::countr_zero(set));
  return numbers;
}

/// "a, b and c".
std::string listed(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

/// The distance between neighbours, if it is always the same; otherwise 0.
int even_step(const std::vector<int>& numbers) {
  if (numbers.size() < 2) return 0;
  const int step = numbers[1] - numbers[0];
  const auto uneven = [&](int a, int b) { return b - a != step; };
  return std::ranges::adjacent_find(numbers, uneven) == numbers.end() ? step : 0;
}

/// "1, 5 to 9 and 12", or "1, 3, 5, ... 31".
std::string numbers_words(const std::vector<int>& numbers, Namer name) {
  if (numbers.size() > 7 && even_step(numbers) > 1) {
    return fmt::format("{}, {}, {}, ... {}", name(numbers[0]), name(numbers[1]), name(numbers[2]),
                       name(numbers.back()));
  }
  std::vector<std::string> items;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t end = first + 1;
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    const bool is_run = end - first > 2;
    items.push_back(name(numbers[first]) + (is_run ? " to " + name(numbers[end - 1]) : ""));
    first = is_run ? end : first + 1;
  }
  return listed(items);
}

/// One of the three time fields.
struct ClockField {
  std::vector<int> values;
  int size;
  std::string_view unit;

  bool is_all() const { return std::ssize(values) == size; }
  bool is_zero() const { return values == std::vector{0}; }
  /// Whether "every N units" is the whole truth: from zero, and evenly across the wrap too.
  bool is_regular() const { return values[0] == 0 && even_step(values) * std::ssize(values) == size; }
  std::string every() const { return every_words(counted(even_step(values), unit)); }
  std::string list() const {
    return fmt::format("{}{} {}", unit, values.size() > 1 ? "s" : "", numbers_words(values, numeral));
  }
};

/// The times of a schedule that has too many to list.
std::string pattern_words(const TimePattern& times) {
  const ClockField second{members(times.seconds), 60, "second"};
  const ClockField minute{members(times.minutes), 60, "minute"};
  const ClockField hour{members(times.hours), 24, "hour"};

  std::string words;
  bool even = true;  // Whether the times are evenly spread within each hour.
  if (second.is_zero() && minute.is_zero()) {
    if (hour.is_regular()) return hour.every();
    words = "every hour";
  } else if (second.is_zero()) {
    even = minute.is_regular();
    words = even ? minute.every() : "at " + minute.list();
  } else {
    even = minute.is_all();
    words = second.is_regular() ? second.every() : "at " + second.list();
    if (!even) words += (second.is_regular() ? " during " : " of ") + minute.list();
    if (even && !second.is_regular()) words += " of every minute";
  }

  if (hour.is_all()) return even ? words : words + " of every hour";
  if (hour.values.size() > 1 ? even_step(hour.values) != 1 : !even) {
    return words + (even ? " during " : " of ") + hour.list();
  }
  const auto clock = [](int h, int m, int s) { return clock_text(h * 1h + m * 1min + s * 1s); };
  return fmt::format("{}{} from {} to {}", words, even ? "" : " of every hour",
                     clock(hour.values.front(), minute.values.front(), second.values.front()),
                     clock(hour.values.back(), minute.values.back(), second.values.back()));
}

std::string from_end_words(int days_before) {
  return days_before == 0 ? "the last day" : "the " + ordinal(days_before + 1) + "-last day";
}

std::string month_days_words(const MonthDays& days) {
  std::vector<std::string> items;
  if (days.numbered != 0) items.push_back("the " + numbers_words(members(days.numbered), ordinal));
  for (const int day : members(days.nearest)) items.push_back("the weekday nearest the " + ordinal(day));
  for (const int before : members(days.from_end)) items.push_back(from_end_words(before));
  for (const int before : members(days.nearest_from_end)) {
    items.push_back(before == 0 ? "the last weekday" : "the weekday nearest " + from_end_words(before));
  }
  return "on " + listed(items);
}

std::string week_days_words(const WeekDays& days) {
  constexpr std::array occurrences = {"first", "second", "third", "fourth", "fifth", "last"};
  std::vector<std::string> items;
  for (std::size_t i = 0; i < occurrences.size(); ++i) {
    for (const int day : members(days.occurrences[i])) {
      items.push_back(fmt::format("the {} {}", occurrences[i], weekday_name(day)));
    }
  }
  if (items.empty()) return weekdays_words(days.every);
  return (days.every != 0 ? weekdays_words(days.every) + " and " : "") + "on " + listed(items);
}

/// Empty for every day of every year.
std::string dates_words(const DateFields& dates) {
  const bool any_month_day = dates.month_days.is_all();
  const bool any_week_day = dates.week_days.every == every_weekday;
  const bool every_day = dates.either ? any_month_day || any_week_day : any_month_day && any_week_day;
  const bool every_month = dates.months == every_month_of_year;
  const std::string months = every_month ? "every month" : numbers_words(members(dates.months), month_name);

  std::vector<std::string> parts;
  if (!every_day && !any_month_day) {
    parts.push_back(month_days_words(dates.month_days) + " of " + months);
    if (!any_week_day) {
      parts.push_back((dates.either ? "and also " : "if that falls ") + week_days_words(dates.week_days));
      if (dates.either && !every_month) parts.push_back("in " + months);
    }
  } else if (!every_day && dates.week_days.occurrences != WeekDays().occurrences) {
    parts.push_back(week_days_words(dates.week_days) + " of " + months);
  } else {
    if (!every_day) parts.push_back(week_days_words(dates.week_days));
    if (!every_month) parts.push_back((every_day ? "every day in " : "in ") + months);
  }
  if (!dates.years.empty()) {
    parts.push_back((parts.empty() ? "every day in " : "in ") + numbers_words(dates.years, numeral));
  }
  return join(parts, " ");
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string date_text(Date date) {
  const chrono::year_month_day parts(date);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(parts.year()),
                     static_cast<unsigned>(parts.month()), static_cast<unsigned>(parts.day()));
}

std::string clock_text(Duration time_of_day, bool always_seconds) {
  std::string text = fmt::format("{:02}:{:02}", time_of_day / 1h, time_of_day % 1h / 1min);
  if (always_seconds || time_of_day % 1min != 0ms) text += fmt::format(":{:02}", time_of_day % 1min / 1s);
  if (time_of_day % 1s != 0ms) text += fmt::format(".{:03}", time_of_day % 1s / 1ms);
  return text;
}

std::string offset_text(chrono::seconds offset) {
  return (offset < 0s ? "-" : "+") + clock_text(chrono::abs(offset));
}

std::string every_words(std::string_view period) {
  if (period.starts_with("1 ") && std::ranges::count(period, ' ') == 1) period.remove_prefix(2);
  return fmt::format("every {}", period);
}

std::string weekdays_words(Bits weekdays) {
  if (weekdays == every_weekday) return "every day";
  if (weekdays == monday_to_friday) return "on weekdays";
  if (weekdays == weekend) return "on weekends";
  const Bits from_monday = (weekdays & ~bit(0)) | (has(weekdays, 0) ? bit(7) : 0);
  return "on " + numbers_words(members(from_monday), weekday_name);
}

std::string times_words(const std::vector<Duration>& times_of_day) {
  std::vector<std::string> items;
  items.reserve(times_of_day.size());
  for (const Duration time : times_of_day) items.push_back(clock_text(time));
  return "at " + listed(items);
}

std::string cron_words(const Cron& cron) {
  constexpr int most_listed = 6;
  const std::string dates = dates_words(cron.date_fields);
  if (cron.times.count_before(24h) > most_listed) {
    return pattern_words(cron.times) + (dates.empty() ? "" : dates.starts_with("every") ? ", " : " ") + dates;
  }
  std::vector<Duration> times;
  for (auto time = cron.times.next(0s); time; time = cron.times.next(*time + 1s)) times.emplace_back(*time);
  return times_words(times) + " " + (dates.empty() ? "every day" : dates);
}

}  // namespace detent::triggers
