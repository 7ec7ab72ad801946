#pragma once

#include <detent/error.hpp>
#include <detent/text.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the parsers share. Each reads text that `plain` has cleaned, and throws the bare cause of an error;
// `reading` adds what was being read.

namespace detent::triggers {

inline constexpr std::size_t longest_value = 256;       ///< Bytes in a duration, an instant or a zone's name.
inline constexpr std::size_t longest_rules = 64 << 10;  ///< Bytes in a schedule or a calendar.

/// In lower case, with full-width characters and typographic dashes as ASCII, and single spaces between
/// words.
std::string plain(std::string_view text);

/// What follows `keyword` and a space at the start of text that was not made plain, as names must not be.
std::optional<std::string_view> after_keyword(std::string_view text, std::string_view keyword);

void check_length(std::string_view what, std::string_view text, std::size_t limit);

/// Calls `read`, and names the text in its errors.
template <class Read>
auto reading(std::string_view what, std::string_view text, std::size_t limit, const Read& read) {
  check_length(what, text, limit);
  try {
    return read();
  } catch (const InvalidInput& error) {
    throw InvalidInput(std::string(what) + ' ' + excerpt(text) + ": " + error.what());
  }
}

/// A cursor over plain text. Every operation first skips spaces. Copy it to look ahead.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest();
  bool done() { return rest().empty(); }
  bool at_digit();

  /// Each takes what it returns, which is empty if something else comes next.
  std::string_view digits();
  std::string_view word();

  /// Each takes its argument if that comes next.
  bool take(std::string_view symbol);
  bool take_word(std::string_view wanted);

  /// A whole number in [`low`, `high`]. `what` names it in errors.
  std::int64_t number(std::string_view what, std::int64_t low, std::int64_t high);

  void expect_word(std::string_view wanted);
  void expect_end();
  /// Throws "expected `wanted`", with what is there instead.
  [[noreturn]] void fail(std::string_view wanted);

 private:
  std::string_view take_while(bool (*belongs)(char));

  std::string_view rest_;
};

}  // namespace detent::triggers
