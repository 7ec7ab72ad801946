#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace detent {

class Zone;

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::sys_time<Duration>;

/// Reads `250ms`, `90s`, `1h30m`, `2d` and their usual spellings. Throws InvalidInput.
Duration parse_duration(std::string_view text);

/// The shortest text that `parse_duration` reads back, such as `1h30m`.
std::string format_duration(Duration duration);

/// Reads ISO 8601. A time without an offset is in `zone`. Throws InvalidInput.
Instant parse_instant(std::string_view text, const Zone& zone);
/// The same, or `now`, `in 2h` or `2h ago`.
Instant parse_time(std::string_view text, const Zone& zone, Instant now);

/// ISO 8601 with an offset: `2027-03-01T09:00:00+08:00`. Milliseconds show unless they are zero.
std::string format_instant(Instant instant, const Zone& zone);

/// For people: `Mon 2027-03-01 09:00:00 CST`.
std::string format_local(Instant instant, const Zone& zone);

}  // namespace detent
