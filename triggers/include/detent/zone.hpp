#pragma once

#include <detent/time.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace detent {

/// A time zone. It is a pointer to rules that live as long as the program: cheap to copy, safe to share.
/// Its rules never change. After an update of tzdata, another Zone has the same name.
class Zone {
 public:
  /// Finds a zone by name, as `named` does.
  using Lookup = std::function<Zone(std::string_view name)>;

  /// An IANA name, a fixed offset or a POSIX rule. Throws InvalidInput.
  static Zone named(std::string_view name);
  /// The machine's zone: `TZ`, then the system's. `named(local().name())` is the same zone on any machine.
  static Zone local();
  static Zone utc();

  /// The zone in the tzdata file of exactly that name as it is now, which `named` gives from then on. Nothing
  /// if the file is missing or damaged. An unchanged file costs one system call.
  static std::optional<Zone> installed(const std::string& name);
  /// Where tzdata is installed: `TZDIR`, else `/usr/share/zoneinfo`.
  static std::filesystem::path installed_folder();
  /// The installed tzdata's release, as a number that rises: 202502 for 2025b. Zero if it does not say.
  static std::int64_t installed_release();
  /// The zone that gave `saved()`, on any machine. Throws InvalidInput.
  static Zone restore(const std::string& name, std::string_view saved);

  const std::string& name() const;
  /// Its rules as text. Empty for an offset or a POSIX rule, whose name says it all.
  const std::string& saved() const;
  std::chrono::seconds offset_at(Instant instant) const;

  class Rules;
  const Rules& rules() const { return *rules_; }

 private:
  explicit Zone(const Rules& rules) : rules_(&rules) {}
  const Rules* rules_;
};

}  // namespace detent
