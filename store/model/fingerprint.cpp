#include "fingerprint.hpp"

#include <detent/fields.hpp>
#include <detent/text.hpp>

#include <algorithm>

namespace detent::store {
namespace {

/// Those of format 1 in their places, then the others by name.
template <class Definition>
std::vector<const Field<Definition>*> in_hashed_order() {
  std::vector<const Field<Definition>*> order;
  for (const Field<Definition>& field : fields<Definition>()) order.push_back(&field);
  std::ranges::sort(order, {}, [](const Field<Definition>* field) {
    return std::tuple(field->format_1.place == 0, field->format_1.place, field->name);
  });
  return order;
}

template <class Definition>
Fingerprint hash_fields(const Definition& definition, Digest& digest) {
  static const auto order = in_hashed_order<Definition>();
  for (const Field<Definition>* field : order) {
    if (!field->format_1.even_at_default && field->is_default(definition)) continue;
    field->member.hash(definition, field->format_1.label.empty() ? field->name : field->format_1.label,
                       digest);
  }
  return digest.value();
}

}  // namespace

Digest& Digest::add(std::string_view label, std::string_view text) {
  if (!text.empty()) text_.append(label).append(std::to_string(text.size())).append(":").append(text);
  return *this;
}

Fingerprint Digest::value() const { return static_cast<Fingerprint>(stable_hash(text_) >> 1 | 1); }

Fingerprint fingerprint(const Task& task) {
  Digest digest;
  return hash_fields(task, digest);
}

Fingerprint fingerprint(const Trigger& trigger) {
  return hash_fields(trigger, Digest().add("task", trigger.task));
}

Fingerprint fingerprint(const NamedCalendar& calendar) {
  return Digest().add("rules", calendar.rules).value();
}

}  // namespace detent::store
