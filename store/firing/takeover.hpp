#pragma once

#include "store/tables/run_row.hpp"

// A node that is out of touch may still be running its jobs. Those that a limit counts keep their slots until
// the node must have stopped them.

namespace detent::store {

/// A node tells a job to stop this long before its slot is given away, which leaves time for TERM and KILL.
inline constexpr Duration time_to_yield = std::chrono::seconds(5);

/// Gives a new claim its `takeover` and its `timeout`.
void set_terms(RunRow& claim, const TaskRow& row);

/// For how long after its node's last contact the claim keeps its slot. Zero or less if it keeps none.
Duration slot_kept_for(const RunRow& claim, Instant last_contact);

}  // namespace detent::store
