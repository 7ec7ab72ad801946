#include <fmt/format.h>
#include <libxml/xmlschemas.h>
#include <detent/xml.hpp>

#include <algorithm>
#include <memory>
#include <set>

#include "reading.hpp"
#include "support/scratch.hpp"

namespace detent::test {
namespace {

constexpr const char* schema_file = DETENT_SOURCE_DIR "/docs/tasks.xsd";

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* pointer, void (*free)(T*)) {
  REQUIRE(pointer != nullptr);
  return {pointer, free};
}

bool schema_accepts(const std::string& text) {
  const auto parser = owned(xmlSchemaNewParserCtxt(schema_file), xmlSchemaFreeParserCtxt);
  const auto schema = owned(xmlSchemaParse(parser.get()), xmlSchemaFree);
  const auto validator = owned(xmlSchemaNewValidCtxt(schema.get()), xmlSchemaFreeValidCtxt);
  xmlSchemaSetValidStructuredErrors(validator.get(), [](void*, auto*) {}, nullptr);
  const auto document =
      owned(xmlReadMemory(text.data(), static_cast<int>(text.size()), "f", nullptr, 0), xmlFreeDoc);
  return xmlSchemaValidateDoc(validator.get(), document.get()) == 0;
}

using Names = std::set<std::string>;

/// The names that the reader takes inside an element, from its answer to one that it does not take.
Names reader_names(const std::string& open_tags, const std::string& close_tags) {
  const std::string errors = errors_in(open_tags + "<zzzzzzzz/>" + close_tags);
  const auto list = errors.find("which takes: ");
  if (list == errors.npos) return {};
  std::istringstream words(errors.substr(list + 13, errors.find('\n', list) - list - 13));
  Names names;
  for (std::string word; std::getline(words >> std::ws, word, ',');) names.insert(word);
  return names;
}

class SchemaWalk {
 public:
  SchemaWalk() {
    std::ifstream input(schema_file);
    xml::Errors errors(schema_file);
    schema_ = xml::parse(
        input,
        {[](const xml::Node&, std::string_view) {}, [](const xml::Node&, std::size_t) { return false; }},
        errors);
  }

  /// Compares the names inside `element`, and inside each of those, with the reader's.
  void compare(const xml::Node& element, std::string open_tags, std::string close_tags) const {
    const std::string_view name = element.text_of("name");
    open_tags += fmt::format("<{}>", name);
    close_tags.insert(0, fmt::format("</{}>", name));
    Names names;
    for (const xml::Node* member : members(element)) {
      if (name != "tasks" || member->name == "element") names.emplace(member->text_of("name"));
      if (member->name == "element") compare(*member, open_tags, close_tags);
    }
    INFO(open_tags);
    CHECK(fmt::format("{}", fmt::join(names, " ")) ==
          fmt::format("{}", fmt::join(reader_names(open_tags, close_tags), " ")));
  }

  const xml::Node& root_element() const { return *schema_.find("element"); }

 private:
  std::vector<const xml::Node*> members(const xml::Node& node) const {
    std::vector<const xml::Node*> found;
    for (const xml::Node& type : schema_.children) {
      if (type.name == "complextype" && type.text_of("name") == node.text_of("type")) return members(type);
    }
    for (const xml::Node& child : node.children) {
      if (child.name == "element" || child.name == "attribute") {
        found.push_back(&child);
      } else {
        std::ranges::copy(members(child), std::back_inserter(found));
      }
    }
    return found;
  }

  xml::Node schema_;
};

TEST_CASE("the schema has the same names as the reader, in the same places") {
  const SchemaWalk walk;
  walk.compare(walk.root_element(), "", "");
}

TEST_CASE("the schema and the reader agree on values") {
  CHECK(schema_accepts(read_file(DETENT_SOURCE_DIR "/tests/xml/everything.xml")));
  const auto task = [](const std::string& option) {
    return file_with("<task name='u' class='c' " + option + "/>");
  };
  const auto timer = [](const std::string& option) {
    return file_with("<timer " + option + "><after task='*' outcome='finished'/><task-ref ref='t'/></timer>");
  };
  for (const std::string& text :
       {task("overlap='wait'"), task("overlap='skip'"), task("concurrency='4'"), timer("misfire='smart'"),
        timer("misfire='fire-once'"), timer("misfire='skip'"), timer("priority='-1'")}) {
    INFO(text);
    CHECK(schema_accepts(text));
    CHECK(errors_in(text).empty());
  }
  for (const std::string& text : {task("overlap='queue'"), task("concurrency='0'"), task("retries='-1'"),
                                  task("recover='maybe'"), task("timout='1s'"), timer("misfire='later'"),
                                  timer("priority='high'"), file_with("<task name='t' class='c'/>")}) {
    INFO(text);
    CHECK_FALSE(schema_accepts(text));
    CHECK_FALSE(errors_in(text).empty());
  }
}

TEST_CASE("the examples in the reference are sound") {
  const std::string page = read_file(DETENT_SOURCE_DIR "/docs/tasks-xml.md");
  int examples = 0;
  for (auto at = page.find("```xml\n"); at != page.npos; at = page.find("```xml\n", at), ++examples) {
    at += 7;
    const std::string example = page.substr(at, page.find("```", at) - at);
    INFO(example);
    CHECK(errors_in(example) == "");
    CHECK(schema_accepts(example));
  }
  CHECK(examples > 0);
}

}  // namespace
}  // namespace detent::test
