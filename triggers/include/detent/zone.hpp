#pragma once

#include <detent/time.hpp>

#include <string>
#include <string_view>

namespace detent {

/// A time zone. It is a pointer to rules that live as long as the program: cheap to copy, safe to share.
class Zone {
 public:
  /// An IANA name, a fixed offset or a POSIX rule. Throws InvalidInput.
  static Zone named(std::string_view name);
  /// The machine's zone: `TZ`, then the system's. `named(local().name())` is the same zone on any machine.
  static Zone local();
  static Zone utc();

  const std::string& name() const;
  std::chrono::seconds offset_at(Instant instant) const;

  class Rules;
  const Rules& rules() const { return *rules_; }

 private:
  explicit Zone(const Rules& rules) : rules_(&rules) {}
  const Rules* rules_;
};

}  // namespace detent
