#include "takeover.hpp"

#include <algorithm>

#include "admission.hpp"
#include "store/db/liveness.hpp"

namespace detent::store {

void set_terms(RunRow& claim, const TaskRow& row) {
  if (!is_limited(row)) return;
  const Task& task = row.task;
  claim.takeover = std::max(task.takeover.value_or(std::chrono::minutes(task.recover ? 1 : 15)), lease);
  claim.timeout = task.http.urls.empty() ? task.timeout : task.timeout.value_or(HttpCall::default_timeout);
}

Duration slot_kept_for(const RunRow& claim, Instant last_contact) {
  const Duration takeover = claim.takeover.value_or(Duration());
  if (!claim.timeout) return takeover;
  // A node starts nothing once its lease is over.
  const Instant started = claim.started.value_or(last_contact + lease);
  return std::min(takeover, started + *claim.timeout + time_to_yield - last_contact);
}

}  // namespace detent::store
