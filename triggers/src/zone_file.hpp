#pragma once

#include "zone_rules.hpp"

#include <filesystem>
#include <optional>

namespace detent::triggers {

/// Reads a TZif file (RFC 8536); nothing if it is missing, damaged or something else.
///
/// The date library's reader would not do: it drops the closing rule, which is all that a slim file says
/// about this year, and it opens neither `/etc/localtime` nor `TZDIR`.
std::optional<ZoneHistory> read_zone_file(const std::filesystem::path& path);

}  // namespace detent::triggers
