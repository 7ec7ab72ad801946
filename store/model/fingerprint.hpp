#pragma once

#include <detent/definitions.hpp>

#include <cstdint>

// How a definition is recognised when it is given again. Fingerprints are stored, so they never change: a
// file that looked changed would undo operators' edits. A field at its default adds nothing, so a new field
// leaves old fingerprints as they are.

namespace detent::store {

/// Never zero, which stands for a row that nobody declared.
using Fingerprint = std::int64_t;

/// Of all but the service and the name.
Fingerprint fingerprint(const Task& task);
Fingerprint fingerprint(const Trigger& trigger);
Fingerprint fingerprint(const NamedCalendar& calendar);

/// A fingerprint in the making.
class Digest {
 public:
  Digest() { text_.reserve(256); }

  /// Empty text adds nothing.
  Digest& add(std::string_view label, std::string_view text);
  Digest& add(std::string_view label, std::int64_t number) { return add(label, std::to_string(number)); }
  Fingerprint value() const;

 private:
  std::string text_;
};

}  // namespace detent::store
