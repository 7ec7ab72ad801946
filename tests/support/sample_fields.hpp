#pragma once

#include <detent/error.hpp>
#include <detent/fields.hpp>

// Definitions for tests that go through the tables of fields, so that a new field is tested with no more ado.

namespace detent::test {

/// The least that is valid, and that can have the field.
inline Task plain_for(const Field<Task>& field) {
  Task task{.name = "t"};
  if (field.group == FieldGroup::command) task.command = "true";
  if (field.group == FieldGroup::http) task.http.urls = {"http://127.0.0.1:9/"};
  if (field.group == FieldGroup::general) task.class_name = "noop";
  return task;
}

inline Trigger plain_for(const Field<Trigger>& /*field*/) {
  return {.name = "t", .task = "t", .schedule = "every 1h", .zone = "UTC"};
}

/// The same, with another valid value in the field.
template <class Definition>
Definition sample_for(const Field<Definition>& field) {
  const Definition plain = plain_for(field);
  std::vector<std::string_view> texts{"/other",
                                      "7",
                                      "90s",
                                      "true",
                                      "PUT",
                                      "Asia/Tokyo",
                                      "every 2h",
                                      "http://127.0.0.1:9/other",
                                      "2090-01-01T00:00:00Z"};
  if (field.member.type == FieldType::choice) texts = field.member.choices;
  if (field.member.type == FieldType::names) texts = {"holidays"};
  for (const std::string_view text : texts) {
    try {
      Definition sample = plain;
      if (field.member.type == FieldType::pairs) {
        field.member.set(sample, Params{{"Name", "value"}});
      } else {
        field.member.parse(sample, text);
      }
      validate(sample);
      if (sample != plain) return sample;
    } catch (const InvalidInput&) {
      // Perhaps the next.
    }
  }
  throw std::logic_error("no sample suits the field " + std::string(field.name));
}

}  // namespace detent::test
