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

/// The release of the tzdata in a folder: 202502 for 2025b, and zero if it does not say.
std::int64_t read_release(const std::filesystem::path& folder);

/// The zone that the tzdata in a folder says a name, in lower case, stands for. It lists old names even where
/// their files are not installed.
std::optional<std::string> read_link_target(const std::filesystem::path& folder, std::string_view name);

/// The closing rule, then a line for each change. Stores hold this text, so its form never changes.
std::string history_text(const ZoneHistory& history);
/// Throws InvalidInput.
ZoneHistory parse_history(std::string_view text);

}  // namespace detent::triggers
