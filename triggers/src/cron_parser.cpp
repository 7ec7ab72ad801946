#include "cron.hpp"
#include "respelling.hpp"
#include "spelling.hpp"
#include "words.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>

namespace detent::triggers {
namespace {

/// The values that one field takes.
struct CronField {
  std::string_view name;
  int low;
  int high;
  int cycle = high - low + 1;  ///< How many values there are before they come round again.
  int star = low;              ///< Where `*` starts.
  std::optional<int> (*named)(std::string_view) = nullptr;
  int name_shift = 0;  ///< Added to what `named` gives.
};

constexpr CronField second_field{"second", 0, 59};
constexpr CronField minute_field{"minute", 0, 59};
constexpr CronField hour_field{"hour", 0, 23};
constexpr CronField month_day_field{"day of month", 1, 31};
constexpr CronField month_field{.name = "month", .low = 1, .high = 12, .named = month_named};
constexpr CronField year_field{"year", 1970, 2199};
constexpr CronField crontab_week_field{"day of week", 0, 7, 7, 0, weekday_named};
constexpr CronField spring_week_field{"day of week", 0, 7, 7, 1, weekday_named};
constexpr CronField quartz_week_field{"day of week", 1, 7, 7, 1, weekday_named, 1};

int read_value(Scanner& in, const CronField& field) {
  if (field.named == nullptr || in.at_digit())
    return static_cast<int>(in.number("value", field.low, field.high));
  // The `L` of `FRIL` is not part of the name, but that of `JUL` is.
  std::string_view name = Scanner(in).word();
  if (!field.named(name) && name.ends_with('l')) name.remove_suffix(1);
  const std::optional<int> value = field.named(name);
  if (!value) in.fail(fmt::format("a number or the name of a {}", field.name));
  in.take(name);
  return *value + field.name_shift;
}

/// Reads `*`, `5`, `5-10` or `22-2`, with or without `/step`, and gives each value to `add`.
template <class Add>
void read_range(Scanner& in, const CronField& field, const Add& add) {
  int first = field.star;
  int last = field.high;
  if (!in.take("*") && !in.rest().starts_with('/')) {
    first = read_value(in, field);
    if (in.take("-")) {
      last = read_value(in, field);
    } else if (!in.rest().starts_with('/')) {
      last = first;
    }
  }
  if (last < first && &field == &year_field) throw InvalidInput("a range of years cannot run backwards");
  if (last < first) last += field.cycle;

  const auto step = in.take("/") ? static_cast<int>(in.number("step", 1, 9999)) : 1;
  if (step > field.cycle) {
    throw InvalidInput(
        fmt::format("a step cannot exceed {}, since it starts over each time round; for an even "
                    "interval, write a schedule such as 'every 90m'",
                    field.cycle));
  }
  for (int value = first; value <= last; value += step) add(value > field.high ? value - field.cycle : value);
}

/// Calls `read_item` for each item of a comma-separated field.
template <class ReadItem>
void read_items(std::string_view text, const CronField& field, const ReadItem& read_item) {
  try {
    Scanner in(text);
    do {
      read_item(in);
    } while (in.take(","));
    in.expect_end();
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{} field {}: {}", field.name, excerpt(text), error.what()));
  }
}

Bits parse_numbers(std::string_view text, const CronField& field) {
  Bits set = 0;
  read_items(text, field, [&](Scanner& in) { read_range(in, field, [&](int value) { set |= bit(value); }); });
  return set;
}

std::vector<int> parse_years(std::string_view text) {
  std::vector<int> years;
  if (text == "*") return years;
  read_items(text, year_field, [&](Scanner& in) {
    read_range(in, year_field, [&](int year) {
      const auto place = std::ranges::lower_bound(years, year);
      if (place == years.end() || *place != year) years.insert(place, year);
    });
  });
  return years;
}

WeekDays parse_week_days(std::string_view text, const CronField& field) {
  WeekDays days;
  const auto day_bit = [&](int value) { return bit((value - field.name_shift) % 7); };
  read_items(text, field, [&](Scanner& in) {
    if (&field == &quartz_week_field && in.take_word("l")) {
      days.every |= day_bit(field.high);
      return;
    }
    if (Scanner ahead = in; !ahead.take("*") && !ahead.take("/")) {
      const Bits day = day_bit(read_value(ahead, field));
      if (const bool last = ahead.take("l"); last || ahead.take("#")) {
        days.occurrences[last ? 5 : ahead.number("occurrence", 1, 5) - 1] |= day;
        in = ahead;
        return;
      }
    }
    read_range(in, field, [&](int value) { days.every |= day_bit(value); });
  });
  return days;
}

/// `unmarked` is six fields without `?`, and `unmarked_with_year` seven. Quartz counts their days of the week
/// from Sunday, and Spring and supercronic from Monday.
enum class Dialect { crontab, quartz, spring, unmarked, unmarked_with_year };

void check_readings_agree(std::string_view week_days, const DateFields& spring, Dialect dialect) {
  const bool has_year = dialect == Dialect::unmarked_with_year;
  if (!spring.month_days.is_all() && spring.week_days.every != every_weekday) {
    throw InvalidInput(
        fmt::format("both day fields are set; put '?' in one{}",
                    has_year ? "" : ", or put 'spring ' in front for the days that match both"));
  }
  try {
    if (parse_week_days(week_days, quartz_week_field) == spring.week_days) return;
  } catch (const InvalidInput&) {
    // Day 0 is Spring's alone, and the cure is the same.
  }
  throw InvalidInput(fmt::format(
      "day of week field {} is ambiguous, since 1 is Sunday in Quartz and Monday in {}; write day names "
      "such as MON-FRI, {}or for Quartz's numbers put '?' in the day of month field",
      excerpt(week_days), has_year ? "supercronic" : "Spring",
      has_year ? "" : "or put 'spring ' in front, "));
}

DateFields parse_date_fields(std::string_view month_days, std::string_view months, std::string_view week_days,
                             Dialect dialect) {
  if (dialect == Dialect::crontab && (month_days == "?" || week_days == "?")) {
    throw InvalidInput("'?' belongs to Quartz's six fields, which start with seconds; in five, write '*'");
  }
  if (dialect == Dialect::quartz && month_days == "?" && week_days == "?") {
    throw InvalidInput(
        "only one of the day of month and day of week fields can be '?'; write '*' in the other");
  }
  DateFields fields;
  if (month_days != "?") fields.month_days = parse_month_days(month_days);
  fields.months = parse_numbers(months, month_field);
  if (week_days != "?") {
    fields.week_days = parse_week_days(week_days, dialect == Dialect::crontab  ? crontab_week_field
                                                  : dialect == Dialect::quartz ? quartz_week_field
                                                                               : spring_week_field);
  }
  fields.either = dialect == Dialect::crontab && !month_days.starts_with('*') && !week_days.starts_with('*');
  if (dialect == Dialect::unmarked || dialect == Dialect::unmarked_with_year) {
    check_readings_agree(week_days, fields, dialect);
  }
  if (dialect == Dialect::quartz && !fields.month_days.is_all() && fields.week_days.every != every_weekday) {
    throw InvalidInput("both the day of month and day of week fields are set; put '?' in one");
  }
  return fields;
}

std::string_view expand_macro(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> macros = {{
      {"@hourly", "0 * * * *"},
      {"@daily", "0 0 * * *"},
      {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},
      {"@monthly", "0 0 1 * *"},
      {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"},
  }};
  for (const auto& [name, fields] : macros) {
    if (name == text) return fields;
  }
  throw InvalidInput("no such macro; there are @hourly, @daily, @weekly, @monthly, @yearly and @reboot");
}

/// A space after a comma stays within its field.
std::vector<std::string_view> split_fields(std::string_view text) {
  std::vector<std::string_view> fields;
  if (text.empty()) return fields;
  for (const std::string_view piece : split(text, " ")) {
    if (!fields.empty() && fields.back().ends_with(',')) {
      fields.back() = {fields.back().begin(), piece.end()};
    } else {
      fields.push_back(piece);
    }
  }
  return fields;
}

Dialect dialect_of(const std::vector<std::string_view>& fields, bool spring) {
  const std::size_t count = fields.size();
  if (spring && count != 6) throw InvalidInput(fmt::format("Spring's cron has 6 fields, not {}", count));
  if (count < 5 || count > 7) {
    throw InvalidInput(
        fmt::format("cron has 5 fields (minute, hour, day of month, month, day of week), or 6 or 7 with "
                    "seconds first and "
                    "years last, not {}; other schedules look like 'every 5m' or 'daily 09:00'",
                    count));
  }
  if (spring) return Dialect::spring;
  if (count == 5) return Dialect::crontab;
  if (fields[3] == "?" || fields[5] == "?") return Dialect::quartz;
  return count == 7 ? Dialect::unmarked_with_year : Dialect::unmarked;
}

bool is_cron(std::string_view text) {
  try {
    parse_cron(text);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace

MonthDays parse_month_days(std::string_view text) {
  MonthDays days;
  read_items(text, month_day_field, [&](Scanner& in) {
    if (in.take("last") || in.take("l")) {
      const std::int64_t before = in.take("-") ? in.number("distance from the last day", 0, 30) : 0;
      (in.take("w") ? days.nearest_from_end : days.from_end) |= bit(before);
    } else if (Scanner ahead = in; !ahead.digits().empty() && ahead.take("w")) {
      days.nearest |= bit(read_value(in, month_day_field));
      in = ahead;
    } else {
      read_range(in, month_day_field, [&](int day) { days.numbered |= bit(day); });
    }
  });
  return days;
}

Cron parse_cron(std::string_view text) {
  Scanner in(text);
  const bool spring = in.take_word("spring");
  const bool macro = in.rest().starts_with('@');
  std::vector<std::string_view> fields = split_fields(macro ? expand_macro(in.rest()) : in.rest());
  const Dialect dialect = dialect_of(fields, spring && !macro);
  if (dialect == Dialect::crontab) fields.insert(fields.begin(), "0");

  const TimePattern times{parse_numbers(fields[0], second_field), parse_numbers(fields[1], minute_field),
                          parse_numbers(fields[2], hour_field)};
  DateFields dates = parse_date_fields(fields[3], fields[4], fields[5], dialect);
  if (fields.size() == 7) dates.years = parse_years(fields[6]);

  Cron cron{
      .times = times,
      .date_fields = std::move(dates),
      .follows_clock = fields[1].starts_with('*') || fields[2].starts_with('*') || times.hours == below(24),
      .has_seconds = dialect != Dialect::crontab};
  if (!cron.dates.ever_comes()) {
    const bool by_month_day = !cron.date_fields.month_days.is_all();
    throw InvalidInput(fmt::format("that date never comes: day of {} {} is not in month {}{}",
                                   by_month_day ? "month" : "week", excerpt(fields[by_month_day ? 3 : 5]),
                                   excerpt(fields[4]),
                                   fields.size() == 7 ? " of year " + excerpt(fields[6]) : ""));
  }
  return cron;
}

// Seven fields were Quartz's even without a `?`, so one goes in the day field that says nothing.
std::optional<std::string> respell_cron(std::string_view text) {
  const std::vector<std::string_view> written = split_fields(trim(text));
  if (written.size() != 7 || written[3] == "?" || written[5] == "?" || is_cron(text)) return std::nullopt;
  std::vector<std::string> fields(written.begin(), written.end());
  try {
    const DateFields dates = parse_date_fields(fields[3], fields[4], fields[5], Dialect::quartz);
    fields[dates.month_days.is_all() ? 3 : 5] = "?";
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
  const std::string marked = join(fields, " ");
  return is_cron(marked) ? std::optional(marked) : std::nullopt;
}

}  // namespace detent::triggers
