#pragma once

#include <detent/error.hpp>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Bounded, streaming XML input with line numbers, shared by the tasks.xml reader and the importer.

namespace detent::limits {
inline constexpr std::size_t xml_bytes = 512 << 20;
inline constexpr std::size_t xml_depth = 32;
inline constexpr std::size_t xml_attributes = 100;      ///< On one element.
inline constexpr std::size_t xml_text_bytes = 2 << 20;  ///< In one element or attribute.
inline constexpr std::size_t xml_nodes = 100'000;       ///< Elements and attributes in one definition.
inline constexpr std::size_t reported_errors = 100;
}  // namespace detent::limits

namespace detent::xml {

/// What there is to say about a line of a file.
struct Remark {
  int line = 0;
  std::string text;
};

/// A `file:line: text` for each remark, by line. Each is one line of bounded length, safe for a terminal.
std::vector<std::string> format_remarks(const std::string& file, std::vector<Remark> remarks);

/// Gathers the errors in a file, so that one InvalidInput can list them all.
class Errors {
 public:
  explicit Errors(std::string file) : file_(std::move(file)) {}

  /// Throws once there are too many to go on.
  void add(int line, std::string cause);
  /// Adds an error that reading cannot get past, and throws.
  [[noreturn]] void fail(int line, std::string cause);
  void throw_if_any() const;
  std::size_t count() const { return errors_.size(); }

  /// Runs `action`, and returns whether it passed. An InvalidInput from it becomes an error at `line`.
  template <class Action>
  bool check(int line, Action&& action) {
    try {
      action();
      return true;
    } catch (const InvalidInput& error) {
      add(line, error.what());
      return false;
    }
  }

 private:
  std::string report() const;

  std::string file_;
  std::vector<Remark> errors_;
};

/// An element or an attribute.
struct Node {
  std::string name;  ///< In lower case, with no namespace.
  std::string text;  ///< In UTF-8. An element's has no white space at either end.
  int line = 0;
  int text_line = 0;
  bool is_attribute = false;
  std::vector<Node> children;  ///< Attributes, then elements.

  /// The first child with that name, if there is one.
  const Node* find(std::string_view child) const;
  /// That child's trimmed text, or nothing.
  std::string_view text_of(std::string_view child) const;
};

struct Handlers {
  /// Sees the root with only its attributes, and its namespace.
  std::function<void(const Node& root, std::string_view xmlns)> start;
  /// Sees each other element once it is complete; the root's children have depth 1. Returning true keeps it
  /// out of its parent, which is how a file of any length is read in little memory.
  std::function<bool(const Node& element, std::size_t depth)> take;
};

/// Opens a file or a pipe. Throws InvalidInput if it cannot be read or is known to be over `most_bytes`.
std::ifstream open_input(const std::filesystem::path& file, std::size_t most_bytes);

/// Returns the root with what was not taken. Nothing but `input` is read: a document that declares entities
/// is refused. Text that is malformed or past a limit ends in `errors.fail`.
Node parse(std::istream& input, const Handlers& handlers, Errors& errors);

}  // namespace detent::xml
