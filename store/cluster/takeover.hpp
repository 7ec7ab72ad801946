#pragma once

#include "nodes.hpp"
#include "store/tables/run_row.hpp"

// A node that is out of touch may still be running its jobs. Those that a limit counts keep their slots until
// the node must have stopped them.

namespace detent::store {

/// A node tells a job to stop this long before its slot is given away, which leaves time for TERM and KILL.
inline constexpr Duration time_to_yield = std::chrono::seconds(5);

/// For how long after its node's last contact a run of the task keeps its slot. Nothing, if no limit counts
/// it.
std::optional<Duration> takeover_of(const TaskRow& task);

/// The same for one claim, whose timeout may end it sooner. Zero if it keeps no slot.
Duration slot_kept_for(Transaction& transaction, const RunRow& claim, const NodeRow& node);

}  // namespace detent::store
