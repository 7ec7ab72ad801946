#pragma once

#include "civil.hpp"

#include <detent/zone.hpp>

#include <optional>
#include <string>
#include <vector>

namespace detent {
namespace triggers {

/// No offset is larger, so a wall clock never moves by more than twice this.
inline constexpr chrono::hours largest_offset{24};

/// A moment at which a zone takes a new offset.
struct OffsetChange {
  Instant at;
  chrono::seconds offset;
  std::string abbreviation;

  bool operator==(const OffsetChange&) const = default;
};

/// What defines a zone.
struct ZoneHistory {
  std::vector<OffsetChange> changes;  ///< In order. The first also holds for all earlier time.
  std::string closing_rule;           ///< The POSIX rule for the time after them, if any.

  bool operator==(const ZoneHistory&) const = default;
};

/// The time [`begin`, `end`), in which a zone keeps one offset.
struct Period {
  Instant begin;
  Instant end;
  chrono::seconds offset;
  chrono::seconds previous_offset;
  std::string_view abbreviation;
};

}  // namespace triggers

/// A zone's offsets for all time, as a table.
class Zone::Rules {
 public:
  /// Throws InvalidInput if the closing rule is malformed.
  Rules(std::string name, const triggers::ZoneHistory& history, std::string saved = {});

  const std::string& name() const { return name_; }
  const std::string& saved() const { return saved_; }
  triggers::Period period_at(Instant instant) const;
  triggers::LocalTime local_time(Instant instant) const;

  /// When the wall clock first shows `time`, or the end of the gap that skips it.
  Instant resolve(triggers::LocalTime time) const;

 private:
  struct Offset {
    std::chrono::duration<std::int32_t> length;
    std::uint32_t abbreviation;
  };

  void add(const triggers::OffsetChange& change);
  void add_rule(const std::string& rule);

  std::string name_;
  std::string saved_;
  std::vector<Instant> begins_;
  std::vector<Offset> offsets_;
  std::vector<std::string> abbreviations_;
  /// From here on, the table repeats with the Gregorian calendar, every 400 years.
  std::optional<Instant> cycle_begin_;
};

}  // namespace detent
