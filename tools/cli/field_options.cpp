#include "cli/field_options.hpp"

#include "cli/options.hpp"

#include <detent/clock.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace detent::cli {
namespace {

template <class Definition>
std::string placeholder_of(const Field<Definition>& field) {
  if (!field.placeholder.empty()) return std::string(field.placeholder);
  switch (field.member.type) {
    case FieldType::choice:
      return fmt::format("{{{}}}", fmt::join(field.member.choices, ","));
    case FieldType::integer:
    case FieldType::count:
      return "N";
    case FieldType::duration:
      return "DURATION";
    case FieldType::time:
      return "TIME";
    case FieldType::names:
      return "NAME,...";
    default:
      return upper(field.noun);
  }
}

void add_header(Params& headers, const std::string& text) {
  const auto colon = text.find(':');
  if (colon == std::string::npos) throw InvalidInput("write a header as 'NAME: VALUE'");
  headers[std::string(trim(text.substr(0, colon)))] = trim(text.substr(colon + 1));
}

void set_from_option(const Field<Task>& field, Task& task, const FieldValue& value) {
  field.member.set(task, FieldValue(value));
}

/// The command line also takes times such as `in 2h`.
void set_from_option(const Field<Trigger>& field, Trigger& trigger, const FieldValue& given) {
  FieldValue value = given;
  if (field.member.type == FieldType::time) {
    value = parse_time(std::get<std::string>(value),
                       trigger.zone.empty() ? Zone::local() : Zone::named(trigger.zone), Clock().now());
  }
  field.member.set(trigger, std::move(value));
}

}  // namespace

template <class Definition>
void FieldOptions<Definition>::declare(Syntax& syntax, FieldGroup group) {
  for (const Field<Definition>& field : fields<Definition>()) {
    if (field.group == group && std::ranges::count(left_out_, field.name) == 0) declare(syntax, field);
  }
}

template <class Definition>
void FieldOptions<Definition>::declare(Syntax& syntax, const Field<Definition>& field) {
  const std::string name = fmt::format("--{}", field.option);
  const std::string help(field.help);
  const FieldValue usual = field.member.get(field.defaults());
  if (field.member.type == FieldType::flag) {
    return syntax.flag(name, help, [this, &field](bool is_set) { given_[&field] = is_set; });
  }
  if (field.member.type == FieldType::list) {
    auto& items = std::get<std::vector<std::string>>(given_[&field] = usual);
    return syntax.value(
        name, placeholder_of(field), help, [&items](const std::string& item) { items.push_back(item); },
        Syntax::Times::repeated);
  }
  if (field.member.type == FieldType::pairs) {
    auto& pairs = std::get<Params>(given_[&field] = usual);
    if (field.group != FieldGroup::http) return syntax.pairs(name, help, pairs);
    return syntax.value(
        name, "'NAME: VALUE'", help + "; may be repeated",
        [&pairs](const std::string& text) { add_header(pairs, text); }, Syntax::Times::repeated);
  }
  const std::string usual_text = to_text(usual);
  syntax.text(name, placeholder_of(field),
              usual_text.empty() ? help : fmt::format("{} (default: {})", help, usual_text),
              given_[&field].template emplace<std::string>());
}

template <class Definition>
Definition FieldOptions<Definition>::read() const {
  Definition definition;
  for (const auto& given : given_) {
    if (given.second == FieldValue(std::string())) continue;
    from_option(fmt::format("--{}", given.first->option),
                [&] { set_from_option(*given.first, definition, given.second); });
  }
  return definition;
}

template class FieldOptions<Task>;
template class FieldOptions<Trigger>;

}  // namespace detent::cli
