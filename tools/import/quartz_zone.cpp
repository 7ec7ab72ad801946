#include <fmt/format.h>
#include <unicode/timezone.h>

#include <algorithm>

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

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

/// ICU has Java's names: IANA's, short ones such as PST, and fixed offsets such as GMT+8. Empty for any
/// other.
icu::UnicodeString canonical_id(const icu::UnicodeString& name) {
  icu::UnicodeString id;
  UErrorCode status = U_ZERO_ERROR;
  icu::TimeZone::getCanonicalID(name, id, status);
  return U_FAILURE(status) ? icu::UnicodeString() : id;
}

icu::UnicodeString id_of_windows_name(const icu::UnicodeString& name) {
  icu::UnicodeString id;
  UErrorCode status = U_ZERO_ERROR;
  return icu::TimeZone::getIDForWindowsID(name, nullptr, id, status);
}

/// ICU never renames a zone, so its Asia/Calcutta is a name that tzdata keeps only as a link, and that many
/// machines lack. Of the zone's names, this prefers the one that is installed and is no link.
std::string current_name(const icu::UnicodeString& id) {
  std::string name = to_utf8(id);
  // To POSIX, GMT+8 is west of Greenwich. A bare offset has only Java's meaning.
  if (name.starts_with("GMT+") || name.starts_with("GMT-")) return name.substr(3);

  std::vector<std::string> names{name};
  for (int i = 0; i < icu::TimeZone::countEquivalentIDs(id); ++i) {
    const icu::UnicodeString other = icu::TimeZone::getEquivalentID(id, i);
    if (canonical_id(other) == id) names.push_back(to_utf8(other));
  }
  std::erase_if(names, [](const std::string& other) { return !Zone::installed(other); });
  std::ranges::stable_partition(
      names, [](const std::string& other) { return !is_symlink(Zone::installed_folder() / other); });
  return names.empty() ? name : names.front();
}

}  // namespace

std::string read_quartz_zone(const xml::Node& name, Quartz quartz, Plan& plan) {
  const auto written = icu::UnicodeString::fromUTF8(name.text);
  const icu::UnicodeString java_id = canonical_id(written);
  std::optional<std::string> zone = name.text.contains('/') ? known_zone(name.text) : std::nullopt;
  const bool java_knows = !java_id.isEmpty() || zone == name.text;
  if (!zone) {
    const icu::UnicodeString id = java_id.isEmpty() ? id_of_windows_name(written) : java_id;
    if (!id.isEmpty()) zone = Zone::named(current_name(id)).name();
  }
  if (quartz == Quartz::dotnet) return zone ? *zone : Zone::named(name.text).name();
  if (!zone) {
    plan.note(name.line,
              fmt::format("unknown time-zone '{}'; the timer is in UTC, as Java would have it", name.text));
  } else if (!java_knows) {
    plan.note(name.line,
              fmt::format("the timer is in {}, where Java, which does not know '{}', would take UTC", *zone,
                          name.text));
  }
  return zone.value_or("UTC");
}

}  // namespace detent::import
