#include "takeover.hpp"

#include <algorithm>

#include "store/firing/admission.hpp"

namespace detent::store {

std::optional<Duration> takeover_of(const TaskRow& task) {
  if (!is_limited(task)) return std::nullopt;
  const Duration by_default = std::chrono::minutes(task.task.recover ? 1 : 15);
  return std::max(task.task.takeover.value_or(by_default), lease);
}

Duration slot_kept_for(Transaction& transaction, const RunRow& claim, const NodeRow& node) {
  const TaskRow& task = *transaction.tasks().get(claim.task_id);
  const Duration takeover = takeover_of(task).value_or(Duration());
  const auto timeout =
      task.task.http.urls.empty() ? task.task.timeout : task.task.timeout.value_or(HttpCall::default_timeout);
  if (!timeout) return takeover;
  // A node starts nothing once its lease is over.
  const Instant started = claim.started.value_or(node.info.last_seen + lease);
  return std::min(takeover, started + *timeout + time_to_yield - node.info.last_seen);
}

}  // namespace detent::store
