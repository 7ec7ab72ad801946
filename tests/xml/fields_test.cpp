#include <fmt/format.h>

#include "reading.hpp"
#include "support/sample_fields.hpp"
#include "support/scratch.hpp"

namespace detent::test {
namespace {

/// The fields of one group that are set, as elements.
template <class Definition>
std::string elements_of(const Definition& definition, FieldGroup group) {
  std::string xml;
  for (const Field<Definition>& field : fields<Definition>()) {
    if (field.group != group || field.is_default(definition)) continue;
    const bool is_pairs = field.member.type == FieldType::pairs;
    xml += is_pairs ? fmt::format("<{} name='Name' value='value'/>", field.tag)
                    : fmt::format("<{0}>{1}</{0}>", field.tag, to_text(field.member.get(definition)));
  }
  return xml;
}

TEST_CASE("each field of a task is read from its place in tasks.xml") {
  for (const Field<Task>& field : fields<Task>()) {
    Task sample = sample_for(field);
    std::string xml = elements_of(sample, FieldGroup::general);
    if (field.group == FieldGroup::http) xml += "<http>" + elements_of(sample, FieldGroup::http) + "</http>";
    if (field.group == FieldGroup::command) {
      const bool is_attribute = field.tag != "command" && field.member.type != FieldType::pairs;
      xml += is_attribute ? fmt::format("<command {}='{}'>true</command>", field.tag,
                                        to_text(field.member.get(sample)))
                          : elements_of(sample, FieldGroup::command);
    }
    if (sample.class_name.empty() && sample.dir.empty()) sample.dir = "/etc/app";
    INFO(xml);
    CHECK((read_text("<tasks><task name='t'>" + xml + "</task></tasks>").tasks.at(0) == sample));
  }
}

TEST_CASE("each field of a trigger is read from <timer>") {
  for (const Field<Trigger>& field : fields<Trigger>()) {
    const Trigger sample = sample_for(field);
    const std::string xml =
        "<calendar name='holidays'><annual>12-25</annual></calendar><timer name='t'><task-ref ref='t'/>" +
        elements_of(sample, FieldGroup::general) + "</timer>";
    INFO(xml);
    CHECK((read_text(file_with(xml)).triggers.at(0) == sample));
  }
}

TEST_CASE_TEMPLATE("the schema offers each field's choices, and the reference names each field", Definition,
                   Task, Trigger) {
  const std::string schema = read_file(DETENT_SOURCE_DIR "/docs/tasks.xsd");
  const std::string reference = read_file(DETENT_SOURCE_DIR "/docs/tasks-xml.md");
  const std::string columns = read_file(DETENT_SOURCE_DIR "/docs/database.md");
  for (const Field<Definition>& field : fields<Definition>()) {
    INFO(std::string(field.name));
    std::string choices;
    for (const std::string_view choice : field.member.choices)
      choices += fmt::format("      <xs:enumeration value=\"{}\"/>\n", choice);
    if (!choices.empty()) CHECK(schema.find("token\">\n" + choices + "    </xs:restriction>") != schema.npos);
    CHECK((reference.contains(fmt::format("`{}", field.tag)) ||
           reference.contains(fmt::format("<{}", field.tag))));
    CHECK(columns.contains(fmt::format("`{}`", field.column)));
  }
}

}  // namespace
}  // namespace detent::test
