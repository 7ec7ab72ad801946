#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace detent {

/// Without the white space at either end.
std::string_view trim(std::string_view text);

/// With ASCII letters in that case.
std::string lower(std::string_view text);
std::string upper(std::string_view text);

/// The pieces between any of the `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// `1 run`, `2 runs`.
std::string counted(std::int64_t count, std::string_view noun);

/// The whole text as a decimal integer, if it is one.
std::optional<std::int64_t> to_integer(std::string_view text);
/// The same for text that a person wrote. Throws InvalidInput unless it is from `least` to `most`.
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);

/// Quoted for a message: shortened, and with control characters escaped.
std::string excerpt(std::string_view text);

/// `; did you mean 'x'?` for the candidate that `word` is likely a misspelling of, or nothing.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

/// A hash that is the same on every machine and in every release, so it may be stored.
std::uint64_t stable_hash(std::string_view text);

}  // namespace detent
