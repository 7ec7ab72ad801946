#include <detent/fields.hpp>
#include <detent/text.hpp>

#include <array>

#include "base/utf8.hpp"
#include "require.hpp"

namespace detent {
namespace {

using store::has_control;
using store::require;

void validate_text(std::string_view what, std::string_view text, std::size_t limit) {
  require(text.size() <= limit, "the {} is longer than the limit of {} bytes", what, limit);
  require(is_text(text), "the {} is not UTF-8 text", what);
}

template <class Definition>
void validate_fields(const Definition& definition) {
  for (const Field<Definition>& field : fields<Definition>()) {
    if (field.is_default(definition)) continue;
    const auto& member = field.member;
    const FieldValue value = member.get(definition);
    if (const auto* text = std::get_if<std::string>(&value)) {
      validate_text(field.noun, *text,
                    member.type == FieldType::content ? limits::params_bytes : limits::text_bytes);
    } else if (const auto* items = std::get_if<std::vector<std::string>>(&value)) {
      for (const std::string& item : *items) validate_text(field.noun, item, limits::text_bytes);
    } else if (const auto* pairs = std::get_if<Params>(&value)) {
      validate_params(field.noun, *pairs);
    } else if (const auto* number = std::get_if<std::int64_t>(&value); member.type == FieldType::integer) {
      require(*number >= member.least && *number <= member.most, "{} must be from {} to {}", field.noun,
              member.least, member.most);
    }
    if (field.check != nullptr) field.check(definition);
  }
}

}  // namespace

void validate_name(std::string_view what, std::string_view name) {
  require(!name.empty(), "the {} has no name", what);
  require(name.size() <= limits::name_bytes, "the {}'s name is longer than the limit of {} bytes", what,
          limits::name_bytes);
  require(is_text(name) && !has_control(name), "the {}'s name holds a control character or is not UTF-8",
          what);
  require(!name.contains('/'), "the {}'s name '{}' holds a '/', which separates a service from a name", what,
          name);
  require(trim(name) == name, "the {}'s name '{}' starts or ends with a space", what, name);
  require(name != "*", "a {} cannot be called '*', which means any", what);
  require(name != "." && name != "..", "a {} cannot be called '{}', which no URL can hold", what, name);
}

void validate_params(std::string_view what, const Params& params) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : params) {
    require(!name.empty(), "a {} has no name", what);
    require(is_text(name) && !has_control(name) && !name.contains('='),
            "a {}'s name cannot hold '=' or a control character", what);
    require(is_text(value), "the {} '{}' is not UTF-8 text", what, name);
    bytes += name.size() + value.size();
  }
  require(bytes <= limits::params_bytes, "the {}s are longer than the limit of {} bytes", what,
          limits::params_bytes);
}

void validate(const Task& task) {
  validate_name("service", task.service);
  validate_name("task", task.name);
  const std::array kinds{!task.class_name.empty(), !trim(task.command).empty(), !task.http.urls.empty()};
  require(std::ranges::count(kinds, true) == 1, "task '{}' needs exactly one of a class, a command and a URL",
          task.name);
  validate_fields(task);
  validate_params_for(task, {});
}

void validate(const Trigger& trigger) {
  validate_except_schedule(trigger);
  Schedule::parse(trigger.schedule);
}

void validate_except_schedule(const Trigger& trigger) {
  validate_name("service", trigger.service);
  require(!trigger.task.empty(), "the trigger names no task");
  validate_name("task", trigger.task);
  if (!trigger.name.empty()) validate_name("trigger", trigger.name);
  validate_fields(trigger);
}

}  // namespace detent
