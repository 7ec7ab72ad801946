#include "spelling.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>

#include <span>

namespace detent::triggers {
namespace {

std::optional<int> index_of_name(std::span<const std::string_view> names, std::string_view word) {
  if (word.size() < 3) return std::nullopt;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (lower(names[i]).starts_with(word)) return static_cast<int>(i);
  }
  return std::nullopt;
}

/// `mondays` as `monday`, and `weekends` as `weekend`.
std::string_view singular_day(std::string_view word) {
  return word.ends_with("days") || word == "weekends" ? word.substr(0, word.size() - 1) : word;
}

int read_weekday(Scanner& in) {
  const std::optional<int> day = weekday_named(singular_day(Scanner(in).word()));
  if (!day) in.fail("days of the week, such as 'mon-fri', 'sat,sun' or 'weekdays'");
  in.word();
  return *day;
}

/// One part of digits that run together, as in `20270301`.
std::int64_t part_of(std::string_view digits, std::size_t at, std::string_view what, int low, int high) {
  return at < digits.size() ? Scanner(digits.substr(at, 2)).number(what, low, high) : 0;
}

/// `8`, `08:30`, `08:30:15`, `0830` or `083015`.
chrono::seconds read_clock(Scanner& in, std::string_view hour, int last_hour) {
  if (const std::size_t size = Scanner(in).digits().size(); size == 4 || size == 6) {
    const std::string_view digits = in.digits();
    return chrono::hours(part_of(digits, 0, hour, 0, last_hour)) +
           chrono::minutes(part_of(digits, 2, "minute", 0, 59)) +
           chrono::seconds(part_of(digits, 4, "second", 0, 59));
  }
  chrono::seconds time = chrono::hours(in.number(hour, 0, last_hour));
  if (in.take(":")) time += chrono::minutes(in.number("minute", 0, 59));
  if (in.take(":")) time += chrono::seconds(in.number("second", 0, 59));
  return time;
}

Date checked_date(std::int64_t year, std::int64_t month, std::int64_t day) {
  const chrono::year_month_day date =
      chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) throw InvalidInput(fmt::format("{} {} has no day {}", month_names[month - 1], year, day));
  return Date(date);
}

std::int64_t read_year(Scanner& in) {
  if (Scanner(in).digits().size() != 4) in.fail("a year of four digits");
  return in.number("year", 1, 9999);
}

std::int64_t read_month(Scanner& in) {
  const std::optional<int> month = month_named(Scanner(in).word());
  if (!month) return in.number("month", 1, 12);
  in.word();
  return *month;
}

bool take_date_separator(Scanner& in) { return in.take("-") || in.take("/") || in.take("."); }

/// A date with the year last, which is clear only if the month has its name.
Date read_named_date(Scanner& in) {
  Scanner ahead = in;
  const bool day_first = !ahead.digits().empty();
  const bool separated = take_date_separator(ahead);
  if (day_first && separated && ahead.at_digit()) {
    throw InvalidInput("the order of day, month and year is ambiguous; write YYYY-MM-DD");
  }
  if (!month_named(ahead.word())) in.fail("a date such as 2027-03-01");
  std::int64_t day = day_first ? in.number("day", 1, 31) : 0;
  take_date_separator(in);
  const std::int64_t month = read_month(in);
  take_date_separator(in);
  if (!day_first) day = in.number("day", 1, 31);
  in.take(",");
  return checked_date(read_year(in), month, day);
}

}  // namespace

std::optional<int> weekday_named(std::string_view word) { return index_of_name(weekday_names, word); }

std::optional<int> month_named(std::string_view word) {
  const std::optional<int> index = index_of_name(month_names, word);
  return index ? std::optional(*index + 1) : std::nullopt;
}

Bits read_weekdays(Scanner& in) {
  Bits days = 0;
  do {
    if (in.take_word("weekdays") || in.take_word("weekday")) {
      days |= monday_to_friday;
    } else if (in.take_word("weekends") || in.take_word("weekend")) {
      days |= weekend;
    } else {
      int day = read_weekday(in);
      const int last = in.take("-") || in.take("..") || in.take_word("to") ? read_weekday(in) : day;
      for (; day != last; day = (day + 1) % 7) days |= bit(day);
      days |= bit(last);
    }
  } while (in.take(",") || in.take_word("and"));
  return days;
}

bool at_weekdays(Scanner in) {
  const std::string_view word = singular_day(in.word());
  return word == "weekday" || word == "weekend" || weekday_named(word);
}

Duration read_fraction(Scanner& in, Duration unit) {
  if (!in.at_digit()) in.fail("digits after the decimal point");
  const std::string_view digits = in.digits();
  Duration share{};
  for (std::size_t i = digits.size(); i > 0; --i) share = (share + (digits[i - 1] - '0') * unit) / 10;
  return share;
}

Duration read_time_of_day(Scanner& in) {
  Scanner start = in;
  if (!in.at_digit()) in.fail("a time of day such as 09:00");
  Duration time = read_clock(in, "hour", 24);
  const std::string_view clock = trim(start.rest().substr(0, start.rest().size() - in.rest().size()));
  const bool has_seconds = clock.size() >= 6;
  if (has_seconds && !in.rest().starts_with("..") && in.take(".")) time += read_fraction(in, 1s);

  if (const bool morning = in.take_word("am"); morning || in.take_word("pm")) {
    if (time < 1h || time >= 13h) throw InvalidInput("with am or pm, the hour is between 1 and 12");
    return time % 12h + (morning ? 0h : 12h);
  }
  if (clock.size() <= 2) start.fail("a time of day such as 09:00");
  if (time > 24h) throw InvalidInput("a day ends at 24:00");
  return time;
}

Date read_date(Scanner& in) {
  const std::string_view digits = Scanner(in).digits();
  if (digits.size() == 8) {
    in.digits();
    return checked_date(Scanner(digits.substr(0, 4)).number("year", 1, 9999),
                        part_of(digits, 4, "month", 1, 12), part_of(digits, 6, "day", 1, 31));
  }
  if (digits.size() != 4) return read_named_date(in);
  const std::int64_t year = read_year(in);
  if (!take_date_separator(in)) in.fail("'-' and the month");
  const std::int64_t month = read_month(in);
  if (!take_date_separator(in)) in.fail("'-' and the day");
  return checked_date(year, month, in.number("day", 1, 31));
}

std::optional<chrono::seconds> read_offset(Scanner& in) {
  if (in.take_word("z")) return 0s;
  const bool universal = in.take_word("utc") || in.take_word("gmt");
  if (in.take("+")) return read_clock(in, "offset's hour", 23);
  if (in.take("-")) return -read_clock(in, "offset's hour", 23);
  return universal ? std::optional(0s) : std::nullopt;
}

}  // namespace detent::triggers
