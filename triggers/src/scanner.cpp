#include "scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace detent::triggers {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || !is_ascii(c); }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

/// Characters, in UTF-8 and so in order, that stand for ASCII ones.
struct LookAlike {
  std::string_view first;
  std::string_view last;
  char ascii;
  bool counts_up = false;  ///< `ascii` is for `first`, and the rest follow it.
};

constexpr std::array<LookAlike, 10> look_alikes = {{
    {"\u00a0", "\u00a0", ' '},
    {"\u2000", "\u200b", ' '},
    {"\u2010", "\u2015", '-'},
    {"\u202f", "\u202f", ' '},
    {"\u2212", "\u2212", '-'},
    {"\u3000", "\u3000", ' '},
    {"\u3001", "\u3001", ','},
    {"\ufeff", "\ufeff", ' '},
    {"\uff01", "\uff3f", '!', true},
    {"\uff40", "\uff5e", '`', true},
}};

/// Takes one byte, or one character that stands for an ASCII one.
char take_plain(std::string_view& text) {
  const char byte = text.front();
  if (!is_ascii(byte)) {
    for (const LookAlike& range : look_alikes) {
      const std::string_view character = text.substr(0, range.first.size());
      if (character < range.first || character > range.last || !continues_character(character.back()))
        continue;
      text.remove_prefix(character.size());
      return static_cast<char>(range.ascii + (range.counts_up ? character.back() - range.first.back() : 0));
    }
  }
  text.remove_prefix(1);
  return byte >= '\t' && byte <= '\r' ? ' ' : byte;
}

}  // namespace

std::string plain(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const char c = take_plain(text);
    if (c == ' ' && (result.empty() || result.back() == ' ')) continue;
    result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (result.ends_with(' ')) result.pop_back();
  return result;
}

std::optional<std::string_view> after_keyword(std::string_view text, std::string_view keyword) {
  text = trim(text);
  if (lower(text.substr(0, keyword.size())) != keyword) return std::nullopt;
  text.remove_prefix(keyword.size());
  if (!text.empty() && trim(text).size() == text.size()) return std::nullopt;
  return trim(text);
}

void check_length(std::string_view what, std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return;
  throw InvalidInput(fmt::format("{} is {} bytes long; the limit is {}", what, text.size(), limit));
}

std::string_view Scanner::rest() {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  return rest_;
}

bool Scanner::at_digit() { return !done() && is_digit(rest_.front()); }

std::string_view Scanner::take_while(bool (*belongs)(char)) {
  const std::string_view text = rest();
  const std::string_view taken(text.begin(), std::find_if_not(text.begin(), text.end(), belongs));
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string_view Scanner::digits() { return take_while(is_digit); }
std::string_view Scanner::word() { return take_while(is_letter); }

bool Scanner::take(std::string_view symbol) {
  if (!rest().starts_with(symbol)) return false;
  rest_.remove_prefix(symbol.size());
  return true;
}

bool Scanner::take_word(std::string_view wanted) { return Scanner(*this).word() == wanted && take(wanted); }

std::int64_t Scanner::number(std::string_view what, std::int64_t low, std::int64_t high) {
  if (!at_digit()) fail(fmt::format("the {}, a number from {} to {}", what, low, high));
  const std::string_view text = digits();
  const std::optional<std::int64_t> value = to_integer(text);
  if (value && *value >= low && *value <= high) return *value;
  throw InvalidInput(fmt::format("{} {} is not between {} and {}", what, excerpt(text), low, high));
}

void Scanner::expect_word(std::string_view wanted) {
  if (!take_word(wanted)) fail(excerpt(wanted));
}

void Scanner::expect_end() {
  if (!done()) throw InvalidInput("unexpected " + excerpt(rest_));
}

void Scanner::fail(std::string_view wanted) {
  throw InvalidInput(fmt::format("expected {}, but found {}", wanted, done() ? "nothing" : excerpt(rest_)));
}

}  // namespace detent::triggers
