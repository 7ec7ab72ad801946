#pragma once

#include <span>

#include "fingerprint.hpp"

// A timer with no name keeps its history through edits of its file, by getting the name that it had.

namespace detent::store {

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
