#pragma once

#include "civil.hpp"
#include "scanner.hpp"

#include <detent/zone.hpp>

#include <array>
#include <optional>

// How people spell the parts of a schedule. Each reader takes one part from the scanner, or throws the cause.

namespace detent::triggers {

inline constexpr std::array<std::string_view, 7> weekday_names = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
inline constexpr std::array<std::string_view, 12> month_names = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

/// A name may be cut to three letters or more. Sunday is 0, and January is 1.
std::optional<int> weekday_named(std::string_view word);
std::optional<int> month_named(std::string_view word);

/// `mon-fri`, `sat, sun`, `weekdays`, `weekends`.
Bits read_weekdays(Scanner& in);
/// Whether such a list comes next.
bool at_weekdays(Scanner in);

/// `09:00`, `9:00:30.250`, `9pm`, up to `24:00`.
Duration read_time_of_day(Scanner& in);

/// `2027-03-01`, `2027/3/1`, `20270301`, `1 March 2027`, `March 1, 2027`.
Date read_date(Scanner& in);

/// `Z`, `UTC`, `+08:00`, `-0330`, `GMT+8`. Takes nothing if none comes next.
std::optional<chrono::seconds> read_offset(Scanner& in);

/// That share of `unit` which the digits after a decimal point stand for, rounded down.
Duration read_fraction(Scanner& in, Duration unit);

Duration read_duration(Scanner& in);

/// A unit by its name alone, as in `every hour`. Takes nothing if none comes next.
std::optional<Duration> take_unit(Scanner& in);

/// An instant as it was written: it may leave the zone to whoever uses it.
struct WrittenTime {
  LocalTime time;
  std::optional<chrono::seconds> offset;

  Instant in(const Zone& zone) const;
};

WrittenTime read_written_time(Scanner& in);

}  // namespace detent::triggers
