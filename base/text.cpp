#include <detent/text.hpp>

#include <fmt/core.h>
#include <detent/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

namespace detent {
namespace {

/// ASCII's, then the no-break and ideographic spaces and the byte-order mark that come with pasted text.
constexpr std::array<std::string_view, 10> white_space = {" ",  "\t",     "\n",     "\r",     "\f",
                                                          "\v", "\u00a0", "\u202f", "\u3000", "\ufeff"};

/// Whether that many insertions, deletions, substitutions and swaps of neighbours turn one text into the
/// other.
bool is_within(std::size_t edits, std::string_view a, std::string_view b) {
  const auto [a_rest, b_rest] = std::ranges::mismatch(a, b);
  a = {a_rest, a.end()};
  b = {b_rest, b.end()};
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits == 0) return false;
  const auto skipping = [&](std::size_t of_a, std::size_t of_b) {
    return is_within(edits - 1, a.substr(of_a), b.substr(of_b));
  };
  const bool is_swap = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return skipping(1, 1) || skipping(1, 0) || skipping(0, 1) || (is_swap && skipping(2, 2));
}

bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && !(is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) {
    const std::size_t size = text.size();
    for (const std::string_view space : white_space) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.size() == size) break;
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto number = to_integer(trim(text));
  if (number && *number >= least && *number <= most) return *number;
  throw InvalidInput(most == INT64_MAX
                         ? fmt::format("'{}' is not a whole number of {} or more", text, least)
                         : fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 80;
  text = trim(text);
  std::size_t size = std::min(text.size(), longest);
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;  // Keeps UTF-8 whole.
  std::string result = "'";
  for (const char c : text.substr(0, size)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + (size < text.size() ? "...'" : "'");
}

std::string suggestion(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t longest_word = 256;
  if (word.empty() || word.size() > longest_word) return {};
  const std::string wanted = lower(word);
  const std::string* best = nullptr;
  std::size_t too_far = std::clamp<std::size_t>(word.size() / 3, 1, 3) + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= word.size() + too_far || word.size() >= candidate.size() + too_far) continue;
    const std::string known = lower(candidate);
    for (; too_far > 0 && is_within(too_far - 1, wanted, known); --too_far) best = &candidate;
  }
  return best != nullptr ? "; did you mean '" + *best + "'?" : "";
}

std::uint64_t stable_hash(std::string_view text) {
  // FNV-1a, then MurmurHash3's finaliser so that similar names differ in every bit.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  hash = (hash ^ (hash >> 33)) * 0xff51afd7ed558ccd;
  hash = (hash ^ (hash >> 33)) * 0xc4ceb9fe1a85ec53;
  return hash ^ (hash >> 33);
}

}  // namespace detent
