#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Everything that the program shows to a person goes through here, so that users' text stays text.

namespace detent::cli {

/// Call it first: it makes the C library read and measure text as UTF-8, whatever the user's locale.
void use_utf8();

/// One line, with control characters and invalid bytes spelt out: `\n`, `\x1b`, `\u202e`.
std::string printable(std::string_view text);
/// The same, but line ends and tabs stay.
std::string printable_lines(std::string_view text);
/// The start of the first line, with `...` if there was more.
std::string abridged(std::string_view text, std::size_t characters);

enum class Colour { plain, bold, dim, red, green, yellow };

/// Adds colour to printable text, if standard output is a terminal and `NO_COLOR` is not set.
std::string paint(std::string text, Colour colour);

/// Writes a line that is printable already. These throw if standard output cannot be written.
void write_line(std::string_view line);
void flush_output();
/// Writes any text as one line.
void say(std::string_view text, Colour colour = Colour::plain);
/// The same on standard error, for what is no part of the result.
void remark(std::string_view text);

/// Prints rows in aligned columns. It holds back a bounded number, so columns may widen in a long table.
class Table {
 public:
  struct Cell {
    Cell(std::string_view text, Colour colour = Colour::plain) : text(printable(text)), colour(colour) {}
    Cell(const std::string& text) : Cell(std::string_view(text)) {}
    Cell(const char* text) : Cell(std::string_view(text)) {}
    Cell(std::int64_t number) : text(std::to_string(number)) {}

    std::string text;
    Colour colour = Colour::plain;
  };

  /// The headings show only once there is a row. `least_widths` steadies a table that is printed as it grows.
  explicit Table(const std::vector<std::string>& headings = {}, std::vector<std::size_t> least_widths = {});

  void add(std::vector<Cell> row);
  /// Prints what was added since the last time.
  void print();

 private:
  std::vector<Cell> headings_;
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace detent::cli
