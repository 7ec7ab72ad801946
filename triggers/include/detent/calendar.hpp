#pragma once

#include <detent/zone.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace detent {

/// Time that triggers keep out of. Immutable, cheap to copy and safe to share.
class Calendar {
 public:
  /// Gives the rules of a named calendar, if there is one.
  using Lookup = std::function<std::optional<std::string>(std::string_view name)>;

  /// Reads rules, separated by `;` or line ends. `lookup` resolves the calendars that they build on.
  /// Throws InvalidInput.
  static Calendar parse(std::string_view rules, const Lookup& lookup = {});

  /// The calendars in a comma-separated list of names, combined. Throws InvalidInput.
  static Calendar named(std::string_view names, const Lookup& lookup,
                        const Zone::Lookup& zones = Zone::named);

  /// `zone` applies unless the calendar names its own.
  bool excludes(Instant instant, const Zone& zone) const;

  /// When the exclusion that holds `instant` ends. Nothing if the instant is free or the exclusion has no
  /// end, or if the calendar excludes only whole days.
  std::optional<Instant> closed_until(Instant instant, const Zone& zone) const;

  class Rules;
  const Rules& rules() const { return *rules_; }

 private:
  explicit Calendar(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}
  std::shared_ptr<const Rules> rules_;
};

}  // namespace detent
