#include <detent/text.hpp>
#include <detent/xml.hpp>

#include <fmt/format.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>

#include "source.hpp"

namespace detent::xml {
namespace {

constexpr std::string_view xml_spaces = " \t\r\n";
constexpr std::size_t most_names = 10'000;
constexpr std::size_t most_doctype_bytes = 64 << 10;
constexpr std::size_t most_buffered_bytes = 8 << 20;
constexpr std::size_t usual_children = 8;

std::string_view view(const xmlChar* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

std::string_view view(const xmlChar* from, const xmlChar* to) {
  return {reinterpret_cast<const char*>(from), static_cast<std::size_t>(to - from)};
}

int line_ends(std::string_view text) { return static_cast<int>(std::ranges::count(text, '\n')); }

/// The lines of `tag` that come before the attribute.
int lines_before(std::string_view attribute, std::string_view tag) {
  for (auto at = tag.find(attribute, 1); at != tag.npos; at = tag.find(attribute, at + 1)) {
    const auto next = tag.find_first_not_of(xml_spaces, at + attribute.size());
    if (xml_spaces.contains(tag[at - 1]) && next != tag.npos && tag[next] == '=') {
      return line_ends(tag.substr(0, at));
    }
  }
  return 0;
}

std::size_t count_nodes(const Node& node) {
  std::size_t count = 1;
  for (const Node& child : node.children) count += count_nodes(child);
  return count;
}

/// libxml2 sends decoding errors to the thread's handler, which prints them unless it is replaced.
class ThreadErrorHandler {
 public:
  ThreadErrorHandler(void* context, xmlStructuredErrorFunc handler) {
    xmlSetStructuredErrorFunc(context, handler);
  }
  ~ThreadErrorHandler() { xmlSetStructuredErrorFunc(old_context_, old_handler_); }
  ThreadErrorHandler(const ThreadErrorHandler&) = delete;
  ThreadErrorHandler& operator=(const ThreadErrorHandler&) = delete;

 private:
  void* old_context_ = xmlStructuredErrorContext;
  xmlStructuredErrorFunc old_handler_ = xmlStructuredError;
};

/// Builds nodes from libxml2's SAX events. It gives libxml2 no way to look up an entity or a DTD.
class SaxParser {
 public:
  SaxParser(std::istream& input, const Handlers& handlers, Errors& errors)
      : input_(input), handlers_(handlers), errors_(errors) {}

  Node run() {
    skip_leading_space();
    source_.emplace(input_);
    if (source_->loses_backslashes()) fail("the declared encoding has no backslash; save the file as UTF-8");
    xmlSAXHandler sax = callbacks();
    const ThreadErrorHandler scope(this, sax.serror);
    const auto read = [](void* self, char* buffer, int size) {
      int count = 0;
      enter(self, [&](SaxParser& parser) { count = parser.read(buffer, size); });
      return count;
    };
    context_.reset(xmlCreateIOParserCtxt(&sax, this, read, nullptr, this, XML_CHAR_ENCODING_NONE));
    if (!context_) throw std::bad_alloc();
    // Without NOENT, `&amp;` in an attribute arrives as `&#38;`.
    xmlCtxtUseOptions(context_.get(), XML_PARSE_NONET | XML_PARSE_NOENT |
                                          (source_->overrides_declaration() ? XML_PARSE_IGNORE_ENC : 0));
    xmlParseDocument(context_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (undecodable_ || root_.line == 0) fail_at_end();
    // libxml2 takes a zero byte after the root for the end of the file.
    if (context_->input->cur < context_->input->end) fail("malformed XML: a zero byte follows the last tag");
    return std::move(root_);
  }

 private:
  struct FreeContext {
    void operator()(xmlParserCtxt* context) const {
      xmlFreeDoc(context->myDoc);
      xmlFreeParserCtxt(context);
    }
  };

  /// Exceptions may not cross libxml2. After the first, events are ignored and the input seems to end.
  template <class Action>
  static void enter(void* self, Action&& action) noexcept {
    auto& parser = *static_cast<SaxParser*>(self);
    if (parser.failure_) return;
    try {
      action(parser);
    } catch (...) {
      parser.failure_ = std::current_exception();
    }
  }

  static xmlSAXHandler callbacks() {
    xmlSAXHandler sax{};
    sax.initialized = XML_SAX2_MAGIC;
    sax.startElementNs = [](void* self, const xmlChar* name, auto, const xmlChar* xmlns, auto, auto,
                            int count, int, const xmlChar** attributes) {
      enter(self, [&](SaxParser& parser) { parser.open(view(name), view(xmlns), attributes, count); });
    };
    sax.endElementNs = [](void* self, auto...) { enter(self, [](SaxParser& parser) { parser.close(); }); };
    sax.characters = [](void* self, const xmlChar* text, int size) {
      enter(self, [&](SaxParser& parser) { parser.append(view(text, text + size)); });
    };
    sax.ignorableWhitespace = sax.cdataBlock = sax.characters;
    sax.entityDecl = [](void* self, auto...) { refuse_declaration(self); };
    sax.unparsedEntityDecl = [](void* self, auto...) { refuse_declaration(self); };
    sax.attributeDecl = [](void* self, auto, auto, auto, auto, auto, xmlEnumeration* values) {
      xmlFreeEnumeration(values);
      refuse_declaration(self);
    };
    sax.serror = [](void* self, auto* error) {
      enter(self, [&](SaxParser& parser) { parser.report(*error); });
    };
    return sax;
  }

  static void refuse_declaration(void* self) {
    enter(self, [](SaxParser& parser) {
      parser.fail("a DOCTYPE may not declare entities or attributes; write the values in place");
    });
  }

  /// XML allows nothing before its declaration, but pasted text often starts with an empty line.
  void skip_leading_space() {
    while (xml_spaces.contains(static_cast<char>(input_.peek()))) {
      skipped_lines_ += input_.get() == '\n';
      require(++bytes_, limits::xml_text_bytes, "bytes of white space before the first element");
    }
    if (input_.eof()) errors_.fail(1, "the file is empty");
  }

  int read(char* buffer, int size) {
    // libxml2 compares each attribute of a tag with every other before it reports the tag. It keeps five
    // slots for an attribute and two for a namespace, and doubles its room as it goes.
    if (context_) {
      require_attributes(static_cast<std::size_t>(std::max(context_->maxatts / 15, context_->nsNr / 2)));
      // Its table of names slows down as it fills.
      require(static_cast<std::size_t>(xmlDictSize(context_->dict)), most_names,
              "different names in the markup");
      // It reports a declaration only at its end, after work that grows with the square of its length.
      if (context_->inSubset != 0) {
        require(doctype_bytes_ += static_cast<std::size_t>(size), most_doctype_bytes, "bytes in the DOCTYPE");
      }
      if (const xmlParserInput* buffered = context_->input) {
        require(static_cast<std::size_t>(buffered->end - buffered->base), most_buffered_bytes,
                "bytes in one tag, or of white space outside the root");
      }
    }
    const std::size_t count = source_->read({buffer, static_cast<std::size_t>(size)});
    if (count == 0 && source_->is_undecodable()) undecodable_ = true;
    if (input_.bad()) fail(fmt::format("cannot read: {}", std::generic_category().message(errno)));
    require(bytes_ += count, limits::xml_bytes, "bytes in the file");
    return static_cast<int>(count);
  }

  void open(std::string_view name, std::string_view xmlns, const xmlChar** attributes, int count) {
    require(open_.size() + 1, limits::xml_depth, "levels of nesting");
    require_attributes(static_cast<std::size_t>(count));
    // libxml2 stands at the end of the tag, and no `<` can be inside one.
    std::string_view tag = view(context_->input->base, context_->input->cur);
    tag.remove_prefix(tag.rfind('<') + 1);
    const int extra_lines = line_ends(tag);

    Node& element = open_.emplace_back(Node{.name = lower(name), .line = line() - extra_lines});
    element.children.reserve(open_.size() == 2 ? usual_children : static_cast<std::size_t>(count));
    for (; count > 0; --count, attributes += 5) {  // name, prefix, namespace, value, end of value
      if (view(attributes[2]).starts_with("http://www.w3.org/")) continue;  // xsi:schemaLocation, xml:lang
      const std::string_view value = view(attributes[3], attributes[4]);
      require_text(value.size());
      const int at = element.line + (extra_lines > 0 ? lines_before(view(attributes[0]), tag) : 0);
      element.children.push_back({lower(view(attributes[0])), std::string(value), at, at, true});
    }
    require(held_ += count_nodes(element), limits::xml_nodes, "elements and attributes in one definition");
    if (open_.size() == 1) handlers_.start(element, xmlns);
  }

  void append(std::string_view text) {
    if (open_.empty()) return;
    Node& element = open_.back();
    if (element.text.empty()) {
      text.remove_prefix(std::min(text.find_first_not_of(xml_spaces), text.size()));
      if (text.empty()) return;
      element.text_line = std::max(element.line, line() - line_ends(text));
    } else if (open_.size() == 1) {
      return;  // The start of stray text says enough, and the root's white space has no bound.
    }
    require_text(element.text.size() + text.size());
    element.text += text;
  }

  void close() {
    Node element = std::move(open_.back());
    open_.pop_back();
    element.text.erase(element.text.find_last_not_of(xml_spaces) + 1);
    if (open_.empty()) {
      root_ = std::move(element);
    } else if (handlers_.take(element, open_.size())) {
      held_ -= count_nodes(element);
    } else {
      open_.back().children.push_back(std::move(element));
    }
  }

  void report(const xmlError& error) {
    if (error.level == XML_ERR_WARNING) return;
    // Decoding runs ahead of parsing, so the line is known only when the parser runs out of text.
    if (error.domain == XML_FROM_I18N || error.code == XML_IO_ENCODER) {
      undecodable_ = true;
      return;
    }
    const std::string_view message = error.message ? error.message : "malformed XML";
    const xmlParserInput* at = context_ ? context_->input : nullptr;
    if (at && at->cur >= at->end && (undecodable_ || source_->has_ended())) fail_at_end();
    if (message.starts_with("Input is not proper UTF-8")) {
      fail(
          R"(the text is not UTF-8; save it so, or name its encoding: <?xml version="1.0" encoding="GBK"?>)");
    }
    if (error.code == XML_ERR_DOCUMENT_EMPTY) {
      fail("the file is not XML; if it is a crontab, convert it with `detent import`");
    }
    if (error.code == XML_ERR_NAME_REQUIRED || error.code == XML_ERR_ENTITYREF_SEMICOL_MISSING ||
        error.code == XML_ERR_LT_IN_ATTRIBUTE) {
      fail("malformed XML: a tag is broken, or text holds a bare & or <; write those as &amp; and &lt;");
    }
    fail(fmt::format("malformed XML: {}", trim(message)));
  }

  [[noreturn]] void fail_at_end() {
    if (undecodable_) fail("the text is not in the encoding that the file declares");
    if (open_.empty()) fail("the file ends before its XML is complete");
    fail(fmt::format("the file ends before <{}> of line {} is closed", open_.back().name, open_.back().line));
  }

  void require(std::size_t amount, std::size_t limit, std::string_view what) {
    if (amount > limit) fail(fmt::format("over the limit of {} {}", limit, what));
  }
  void require_text(std::size_t size) { require(size, limits::xml_text_bytes, "bytes in one value"); }
  void require_attributes(std::size_t count) {
    require(count, limits::xml_attributes, "attributes on one element");
  }

  [[noreturn]] void fail(std::string cause) { errors_.fail(line(), std::move(cause)); }

  int line() const { return skipped_lines_ + (context_ && context_->input ? context_->input->line : 1); }

  std::istream& input_;
  std::optional<Source> source_;
  const Handlers& handlers_;
  Errors& errors_;
  std::unique_ptr<xmlParserCtxt, FreeContext> context_;
  std::vector<Node> open_;
  Node root_;
  std::size_t bytes_ = 0;
  std::size_t doctype_bytes_ = 0;
  std::size_t held_ = 0;
  int skipped_lines_ = 0;
  bool undecodable_ = false;
  std::exception_ptr failure_;
};

}  // namespace

const Node* Node::find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Node::name);
  return found == children.end() ? nullptr : &*found;
}

std::string_view Node::text_of(std::string_view child) const {
  const Node* found = find(child);
  return found ? trim(found->text) : std::string_view();
}

std::ifstream open_input(const std::filesystem::path& file, std::size_t most_bytes) {
  std::ifstream input(file, std::ios::binary);
  input.peek();  // A folder opens, and fails only when it is read.
  if (input.fail()) {
    throw InvalidInput(
        fmt::format("{}: cannot read: {}", file.string(), std::generic_category().message(errno)));
  }
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(file, unknown); !unknown && size > most_bytes) {
    throw InvalidInput(
        fmt::format("{}: over the limit of {} MiB for the file", file.string(), most_bytes >> 20));
  }
  return input;
}

Node parse(std::istream& input, const Handlers& handlers, Errors& errors) {
  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  return SaxParser(input, handlers, errors).run();
}

}  // namespace detent::xml
