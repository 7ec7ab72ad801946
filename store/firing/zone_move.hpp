#pragma once

#include "timing.hpp"

namespace detent::store {

/// Takes a trigger that was planned by `before` to another zone, or to its zone's new rules, so that no local
/// time is lost or repeated. Saving the row is left to the caller.
void move_to_zone(Transaction& transaction, TriggerRow& row, const Timeline& before, const Timing& timing);

}  // namespace detent::store
