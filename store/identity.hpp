#pragma once

#include <detent/definitions.hpp>

#include <cstdint>
#include <span>

// How a definition is recognised when it is given again. The hashes are stored, so they never change, and a
// member at its default adds nothing to them, so that a new member leaves old hashes as they are.

namespace detent::store {

using Fingerprint = std::int64_t;

/// Of all but the service and the name.
Fingerprint fingerprint(const Task& task);
Fingerprint fingerprint(const Trigger& trigger);
Fingerprint fingerprint(const NamedCalendar& calendar);

/// An unnamed timer that was declared before.
struct KnownTimer {
  std::string name;
  std::string task;
  std::string schedule;
  Fingerprint fingerprint = 0;
  bool dropped = false;  ///< It has since left the declaration.
};

/// Names the triggers, in order. An unnamed one keeps the name of the known timer that it is.
std::vector<std::string> name_triggers(std::span<const Trigger> triggers, std::span<const KnownTimer> known);

}  // namespace detent::store
