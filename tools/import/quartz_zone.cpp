#include <unicode/timezone.h>

#include "quartz.hpp"

namespace detent::import {
namespace {

std::optional<std::string> known_zone(std::string_view name) {
  try {
    return Zone::named(name).name();
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> quartz_zone(std::string_view name) {
  if (name.contains('/') || name == "UTC") {
    if (auto zone = known_zone(name)) return zone;
  }
  const auto written = icu::UnicodeString::fromUTF8(name);
  icu::UnicodeString id;
  UErrorCode status = U_ZERO_ERROR;
  icu::TimeZone::getIDForWindowsID(written, nullptr, id, status);
  // ICU has Java's short names, such as PST, and its fixed offsets, such as GMT+8.
  if (id.isEmpty()) icu::TimeZone::getCanonicalID(written, id, status);
  if (U_FAILURE(status)) return std::nullopt;

  std::string zone;
  id.toUTF8String(zone);
  // To POSIX, GMT+8 is west of Greenwich. A bare offset has only Java's meaning.
  if (zone.starts_with("GMT+") || zone.starts_with("GMT-")) zone.erase(0, 3);
  return known_zone(zone);
}

}  // namespace detent::import
