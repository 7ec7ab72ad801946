#pragma once

#include "cli/command.hpp"

#include <detent/fields.hpp>

namespace detent::cli {

/// An option for each field of a Task or a Trigger.
template <class Definition>
class FieldOptions {
 public:
  explicit FieldOptions(std::vector<std::string_view> left_out) : left_out_(std::move(left_out)) {}

  void declare(Syntax& syntax, FieldGroup group);
  /// What the options say. Throws InvalidInput, naming the option.
  Definition read() const;

 private:
  void declare(Syntax& syntax, const Field<Definition>& field);

  std::vector<std::string_view> left_out_;
  /// They are read in the table's order, in which a zone comes before the times that are in it.
  std::map<const Field<Definition>*, FieldValue> given_;
};

extern template class FieldOptions<Task>;
extern template class FieldOptions<Trigger>;

}  // namespace detent::cli
