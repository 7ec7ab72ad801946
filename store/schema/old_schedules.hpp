#pragma once

#include "store/db/connection.hpp"
#include "store/db/dialect.hpp"

namespace detent::store {

/// Rewrites the schedules that format 1's release read in another way, keeping what they meant, and
/// records the rules of their zones.
void respell_schedules(Connection& db, const Dialect& dialect);

/// Format 1 left a next time where its zone's former rules had put it, so that it ran there and at its new
/// place too. This moves it.
void realign_next_times(Connection& db, const Dialect& dialect);

}  // namespace detent::store
