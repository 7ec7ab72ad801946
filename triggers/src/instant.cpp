#include "spelling.hpp"
#include "words.hpp"
#include "zone_rules.hpp"

#include <fmt/core.h>
#include <detent/text.hpp>

namespace detent {
namespace triggers {

Instant WrittenTime::in(const Zone& zone) const {
  return offset ? to_instant(time, *offset) : zone.rules().resolve(time);
}

WrittenTime read_written_time(Scanner& in) {
  const std::optional<int> weekday = weekday_named(Scanner(in).word());
  if (weekday) {
    in.word();
    in.take(",");
  }
  const Date date = read_date(in);
  if (weekday && !falls_on(bit(*weekday), date)) {
    throw InvalidInput(fmt::format("{} is not a {}", date_text(date), weekday_names[*weekday]));
  }

  WrittenTime written{date};
  if (in.take_word("t") || in.take_word("at") || in.take(",") || in.at_digit()) {
    written.time += read_time_of_day(in);
    if (in.take(",")) written.time += read_fraction(in, 1s);  // ISO 8601 has a decimal comma too.
    written.offset = read_offset(in);
  } else if (!in.rest().starts_with('-')) {  // In `2027-03-01-09:00`, that is as likely a time as an offset.
    written.offset = read_offset(in);
  }
  if (!Scanner(in).word().empty())
    in.fail("an offset such as +08:00 or Z, or none (a named zone is set with the zone option)");
  in.expect_end();
  return written;
}

}  // namespace triggers

Instant parse_time(std::string_view text, const Zone& zone, Instant now) {
  const std::string words = lower(trim(text));
  if (words == "now") return now;
  if (words.starts_with("in ")) return now + parse_duration(words.substr(3));
  if (words.ends_with(" ago")) return now - parse_duration(words.substr(0, words.size() - 4));
  return parse_instant(text, zone);
}

Instant parse_instant(std::string_view text, const Zone& zone) {
  using namespace triggers;
  return reading("time", text, longest_value, [&] {
    const std::string cleaned = plain(text);
    Scanner in(cleaned);
    const Instant instant = read_written_time(in).in(zone);
    if (instant < earliest_instant || instant > latest_instant)
      throw InvalidInput("in UTC, it is outside the years 1 to 9999");
    return instant;
  });
}

std::string format_instant(Instant instant, const Zone& zone) {
  using namespace triggers;
  const chrono::seconds offset = zone.offset_at(instant);
  const LocalTime time = to_local(bounded(instant), offset);
  return fmt::format("{}T{}{}", date_text(date_of(time)), clock_text(time_of_day(time), true),
                     offset_text(offset));
}

std::string format_local(Instant instant, const Zone& zone) {
  using namespace triggers;
  const Period period = zone.rules().period_at(bounded(instant));
  const LocalTime time = chrono::floor<chrono::seconds>(to_local(bounded(instant), period.offset));
  const Date date = date_of(time);
  return fmt::format("{:.3} {} {} {}", weekday_names[chrono::weekday(date).c_encoding()], date_text(date),
                     clock_text(time_of_day(time), true), period.abbreviation);
}

}  // namespace detent
