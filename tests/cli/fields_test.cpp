#include "cli/site.hpp"
#include "support/sample_fields.hpp"

#include <nlohmann/json.hpp>

namespace detent::test {
namespace {

template <class Definition>
void append_options(Words& words, const Definition& definition) {
  for (const Field<Definition>& field : detent::fields<Definition>()) {
    if (field.is_default(definition)) continue;
    words.push_back(fmt::format("--{}", field.option));
    if (field.member.type == FieldType::pairs) {
      words.emplace_back(field.group == FieldGroup::http ? "Name: value" : "Name=value");
    } else if (field.member.type != FieldType::flag) {
      words.push_back(to_text(field.member.get(definition)));
    }
  }
}

template <class Definition>
void check_shown(const std::string& line, const Field<Definition>& field, const Definition& definition) {
  const auto object = nlohmann::json::parse(line);
  auto value = (field.group == FieldGroup::http ? object.at("http") : object).at(std::string(field.name));
  if (value.is_array()) value = value.at(0);
  CHECK((value.is_string() ? value.template get<std::string>() : value.dump()) ==
        to_text(field.member.get(definition)));
}

}  // namespace

TEST_CASE("each field of a task is an option of 'add', and is shown in JSON") {
  for (const Field<Task>& field : detent::fields<Task>()) {
    INFO(std::string(field.name));
    const Site site;
    const Task sample = sample_for(field);
    Words words{"add", "t"};
    append_options(words, sample);
    site.ok(words);
    CHECK(field.member.equal(site.store().tasks().at(0).task, sample));
    check_shown(site.ok({"list", "--tasks", "--json"}), field, sample);
  }
}

TEST_CASE_FIXTURE(Site, "each field of a trigger is an option of 'add', and is shown in JSON") {
  ok({"add", "t", "--class", "noop"});
  ok({"calendar", "set", "holidays", "annual 12-25"});
  for (const Field<Trigger>& field : detent::fields<Trigger>()) {
    INFO(std::string(field.name));
    const Trigger sample = sample_for(field);
    Words words{"add", "t", "--task", "t", "--replace"};
    append_options(words, sample);
    ok(words);
    CHECK((store().trigger("t").trigger == sample));
    check_shown(ok({"list", "--json"}), field, sample);
  }
}

}  // namespace detent::test
