#include "spelling.hpp"
#include "words.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>

namespace detent {
namespace triggers {
namespace {

struct DurationUnit {
  Duration length;
  /// The first is the symbol, and the second is the name.
  std::array<std::string_view, 7> spellings;
};

constexpr std::array<DurationUnit, 6> duration_units = {{
    {chrono::weeks(1), {"w", "week", "weeks", "wk", "wks", "周"}},
    {chrono::days(1), {"d", "day", "days", "天"}},
    {1h, {"h", "hour", "hours", "hr", "hrs", "小时"}},
    {1min, {"m", "minute", "minutes", "min", "mins", "分钟", "分"}},
    {1s, {"s", "second", "seconds", "sec", "secs", "秒"}},
    {1ms, {"ms", "millisecond", "milliseconds", "msec", "msecs", "millis", "毫秒"}},
}};

std::optional<Duration> unit_named(std::string_view word) {
  for (const DurationUnit& unit : duration_units) {
    if (!word.empty() && std::ranges::contains(unit.spellings, word)) return unit.length;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_months() {
  throw InvalidInput("months and years vary in length; write days, such as 30d");
}

[[noreturn]] void refuse_unit(std::string_view number, std::string_view word) {
  if (word == "mo" || word.starts_with("month") || word == "y" || word.starts_with("year")) refuse_months();
  const std::string problem =
      word.empty() ? excerpt(number) + " has no unit" : "unknown unit " + excerpt(word);
  throw InvalidInput(problem + "; write ms, s, m, h, d or w, as in 90s or 1h30m");
}

/// Adds up numbers with units.
class DurationSum {
 public:
  /// Takes one number and its unit. In ISO 8601, the unit is one letter and `M` may be months.
  void add(Scanner& in, bool iso = false, bool m_is_month = false) {
    const std::string_view whole = in.digits();
    std::optional<Scanner> fraction;
    if (in.take(".")) {
      fraction = in;
      in.digits();
    } else if (in.rest().starts_with(',')) {
      throw InvalidInput("a comma in a number is ambiguous; write 1.5h or 1500ms");
    }
    const std::string_view word = Scanner(in).word().substr(0, iso ? 1 : std::string_view::npos);
    const std::optional<Duration> unit = unit_named(word);
    if (!unit && !iso && !fraction && last_unit_ == Duration::max() && to_integer(whole) == 0) return;
    if (!unit) refuse_unit(whole, word);
    if (m_is_month && unit == 1min) refuse_months();
    if (*unit >= last_unit_) throw InvalidInput("units go from large to small, each once, as in 1h30m");
    in.take(word);
    last_unit_ = *unit;

    const std::optional<std::int64_t> count = whole.empty() ? 0 : to_integer(whole);
    if (!count || *count > longest_duration / *unit) refuse_length();
    total_ += *count * *unit + (fraction ? share(*fraction, *unit) : 0ms);
    if (total_ > longest_duration) refuse_length();
  }

  Duration total() const { return total_; }

 private:
  [[noreturn]] static void refuse_length() {
    throw InvalidInput("the longest duration is 100 years (36525d)");
  }

  static Duration share(Scanner digits, Duration unit) {
    const bool zero = Scanner(digits).digits().find_first_not_of('0') == std::string_view::npos;
    const Duration result = read_fraction(digits, unit);
    if (result == 0ms && !zero) throw InvalidInput("the finest duration is a millisecond");
    return result;
  }

  Duration total_{};
  Duration last_unit_ = Duration::max();
};

bool at_amount(Scanner in) {
  in.take(".");
  return in.at_digit();
}

/// What follows the `P` of `P1DT2H`.
Duration read_iso_duration(Scanner& in) {
  DurationSum sum;
  const bool has_days = at_amount(in);
  while (at_amount(in)) sum.add(in, true, true);
  if (in.take_word("t") || !has_days) {
    if (!at_amount(in)) in.fail("a duration such as PT5M");
    while (at_amount(in)) sum.add(in, true);
  }
  return sum.total();
}

/// `01:30:00`.
Duration read_stopwatch(Scanner& in) {
  Duration total = chrono::hours(in.number("number of hours", 0, 9999));
  in.take(":");
  total += chrono::minutes(in.number("number of minutes", 0, 59));
  if (!in.take(":")) throw InvalidInput("that could be hours or minutes; write 1h30m or 1m30s");
  total += chrono::seconds(in.number("number of seconds", 0, 59));
  return total + (in.take(".") ? read_fraction(in, 1s) : 0ms);
}

/// Each unit up to days that the duration holds, as `write` puts it.
std::vector<std::string> duration_parts(Duration duration,
                                        std::string (*write)(std::int64_t, const DurationUnit&)) {
  std::vector<std::string> parts;
  for (const DurationUnit& unit : duration_units) {
    if (unit.length > one_day) continue;
    if (const std::int64_t count = duration / unit.length; count != 0)
      parts.push_back(write(std::abs(count), unit));
    duration %= unit.length;
  }
  return parts;
}

}  // namespace

Duration read_duration(Scanner& in) {
  if (in.take("-")) throw InvalidInput("a duration cannot be negative");
  in.take("+");
  if (const std::string_view word = Scanner(in).word(); word == "p" || word == "pt") {
    in.take("p");
    return read_iso_duration(in);
  }
  if (!at_amount(in)) in.fail("a duration such as 90s, 5m or 1h30m");
  if (Scanner ahead = in; !ahead.digits().empty() && ahead.take(":")) return read_stopwatch(in);

  DurationSum sum;
  while (true) {
    sum.add(in);
    Scanner ahead = in;
    ahead.take(",");
    ahead.take_word("and");
    if (!at_amount(ahead)) return sum.total();
    in = ahead;
  }
}

std::optional<Duration> take_unit(Scanner& in) {
  const std::string_view word = Scanner(in).word();
  const std::optional<Duration> unit = word.size() > 2 ? unit_named(word) : std::nullopt;
  if (unit) in.word();
  return unit;
}

std::string duration_words(Duration duration) {
  if (duration == 0ms) return "0 seconds";
  return join(
      duration_parts(duration, [](std::int64_t count,
                                  const DurationUnit& unit) { return counted(count, unit.spellings[1]); }),
      " ");
}

}  // namespace triggers

Duration parse_duration(std::string_view text) {
  using namespace triggers;
  return reading("duration", text, longest_value, [&] {
    const std::string cleaned = plain(text);
    Scanner in(cleaned);
    const Duration duration = read_duration(in);
    in.expect_end();
    return duration;
  });
}

std::string format_duration(Duration duration) {
  using namespace triggers;
  if (duration == 0ms) return "0s";
  const auto write = [](std::int64_t count, const DurationUnit& unit) {
    return fmt::format("{}{}", count, unit.spellings[0]);
  };
  return (duration < 0ms ? "-" : "") + join(duration_parts(duration, write), "");
}

}  // namespace detent
