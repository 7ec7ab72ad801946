#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <optional>
#include <system_error>
#include <utility>

namespace detent::cli {
namespace {

struct Character {
  std::string_view bytes;
  std::optional<wchar_t> code;  ///< Nothing for a byte that is not UTF-8.
};

Character take_character(std::string_view& text) {
  Character character{text.substr(0, 1)};
  wchar_t code = static_cast<unsigned char>(text.front());
  std::mbstate_t state{};
  const std::size_t size = code < 0x80 ? 1 : std::mbrtowc(&code, text.data(), text.size(), &state);
  if (size <= text.size()) character = {text.substr(0, size), code};
  text.remove_prefix(character.bytes.size());
  return character;
}

/// These make a terminal show the text after them in another order.
bool is_bidi_control(wchar_t code) {
  return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::string spell_out(std::string_view text, bool keep_layout) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (keep_layout && bytes == "\r" && text.starts_with('\n')) continue;
    if (bytes == "\n" || bytes == "\t") {
      result += keep_layout ? bytes : bytes == "\n" ? "\\n" : "\\t";
    } else if (code && std::iswprint(*code) && !is_bidi_control(*code)) {
      result += bytes;
    } else if (code && bytes.size() > 1) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(*code));
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    }
  }
  return result;
}

std::size_t columns_taken(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += std::max(0, wcwidth(take_character(text).code.value_or(L'?')));
  return columns;
}

bool wants_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
         !(terminal && std::string_view(terminal) == "dumb");
}

void check_output() {
  if (std::ferror(stdout)) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace

void use_utf8() { std::setlocale(LC_CTYPE, "C.UTF-8"); }

std::string printable(std::string_view text) { return spell_out(text, false); }

std::string printable_lines(std::string_view text) { return spell_out(text, true); }

std::string abridged(std::string_view text, std::size_t characters) {
  std::string start;
  for (; characters > 0 && !text.empty() && text.front() != '\n'; --characters) {
    start += take_character(text).bytes;
  }
  return text.empty() || text == "\n" ? start : start + "...";
}

std::string paint(std::string text, Colour colour) {
  static const bool wanted = wants_colour();
  if (!wanted || colour == Colour::plain) return text;
  constexpr std::array codes{0, 1, 2, 31, 32, 33};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

void write_line(std::string_view line) {
  if (!line.empty()) std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
  check_output();
}

void flush_output() {
  std::fflush(stdout);
  check_output();
}

void say(std::string_view text, Colour colour) { write_line(paint(printable(text), colour)); }

void remark(std::string_view text) {
  flush_output();
  std::fprintf(stderr, "%s\n", printable(text).c_str());
}

Table::Table(const std::vector<std::string>& headings, std::vector<std::size_t> least_widths)
    : widths_(std::move(least_widths)) {
  for (const auto& heading : headings) headings_.emplace_back(heading, Colour::bold);
}

void Table::add(std::vector<Cell> row) {
  constexpr std::size_t most_held = 1000;
  if (!headings_.empty()) rows_.push_back(std::exchange(headings_, {}));
  rows_.push_back(std::move(row));
  if (rows_.size() >= most_held) print();
}

void Table::print() {
  for (auto& row : rows_) {
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    widths_.resize(std::max(widths_.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths_[i] = std::max(widths_[i], columns_taken(row[i].text));
  }
  for (const auto& row : std::exchange(rows_, {})) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += paint(row[i].text, row[i].colour);
      if (i + 1 < row.size()) line.append(widths_[i] - columns_taken(row[i].text) + 2, ' ');
    }
    write_line(line);
  }
}

}  // namespace detent::cli
