#pragma once

#include <detent/definitions.hpp>

#include <cstdint>
#include <span>
#include <variant>

// The options of tasks and triggers, as data. Columns, views, fingerprints, tasks.xml, JSON, OpenAPI and the
// command line are all made from these two tables.

namespace detent {

namespace store {
class Digest;
}

/// What a field holds. The comments name the alternative of `FieldValue`, where that is not a string.
enum class FieldType {
  text,
  content,   ///< Text in which white space matters, and which JSON may give as any value.
  schedule,  ///< As `Schedule::parse` reads it.
  zone,
  names,  ///< Separated by commas.
  choice,
  duration,
  time,     ///< Instant.
  flag,     ///< bool.
  integer,  ///< std::int64_t.
  count,    ///< std::int64_t, or the string `unlimited`.
  pairs,    ///< Params.
  list,     ///< A vector of strings that hold no spaces.
};

/// Empty text, and an option that is not set, are `std::monostate`.
using FieldValue =
    std::variant<std::monostate, bool, std::int64_t, std::string, Instant, Params, std::vector<std::string>>;

/// The kind of task that a field is for.
enum class FieldGroup { general, command, http };

/// What an edit to a trigger's field does.
enum class EditEffect {
  none,         ///< The field is only for people to read.
  on_runs,      ///< The next time stays.
  keeps_phase,  ///< The next time is worked out again.
  starts_over,  ///< The schedule counts from the edit.
};

/// Reads and writes one member of a Task or a Trigger.
template <class Definition>
struct FieldAccess {
  FieldType type;
  std::vector<std::string_view> choices;
  std::int64_t least;  ///< With `most`, the range of an integer.
  std::int64_t most;

  FieldValue (*get)(const Definition&);
  /// Takes what `get` gives, or text to parse. Throws InvalidInput.
  void (*set)(Definition&, FieldValue&&);
  /// Takes text as people write it. A time is in the definition's zone. Not for pairs. Throws InvalidInput.
  void (*parse)(Definition&, std::string_view);
  bool (*equal)(const Definition&, const Definition&);
  void (*hash)(const Definition&, std::string_view label, store::Digest&);
};

template <class Definition>
struct Field {
  std::string_view name;  ///< As JSON spells it.
  FieldAccess<Definition> member;
  std::string_view help;

  FieldGroup group = FieldGroup::general;
  EditEffect effect = EditEffect::on_runs;
  std::string_view column = name;  ///< In SQL.
  std::string_view option = name;  ///< On the command line, where it is one item of a list or of pairs.
  std::string_view tag = option;   ///< In tasks.xml.
  std::string_view noun = name;    ///< In messages.
  std::string_view placeholder;    ///< For the value in help, where its type does not say enough.
  /// Throws InvalidInput for a value that its type allows and the field does not.
  void (*check)(const Definition&) = nullptr;

  /// How the field counts in fingerprints, if format 1 had it. Those are stored, so this never changes.
  struct {
    int place = 0;
    std::string_view label;  ///< If not its name.
    bool even_at_default = false;
  } format_1;

  static const Definition& defaults() {
    static const Definition definition;
    return definition;
  }
  bool is_default(const Definition& definition) const { return member.equal(definition, defaults()); }
};

/// Every member of a Task or a Trigger but those that name it: its service, its name and a trigger's task.
template <class Definition>
std::span<const Field<Definition>> fields();
template <>
std::span<const Field<Task>> fields();
template <>
std::span<const Field<Trigger>> fields();

/// A single value as `parse` reads it. Times are in UTC, and pairs are a JSON object.
std::string to_text(const FieldValue& value);

/// The greatest effect of the fields in which the two differ.
EditEffect effect_of_edit(const Trigger& before, const Trigger& after);

}  // namespace detent
