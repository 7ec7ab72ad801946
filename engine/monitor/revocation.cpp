#include "revocation.hpp"

#include <algorithm>

namespace detent::engine {

std::vector<store::Id> revoke(JobExecutor& executor, const store::Revocations& revocations, Instant now) {
  const auto among = [](const std::vector<store::Id>& ids) {
    return [sorted = store::distinct(ids)](store::Id id) { return std::ranges::binary_search(sorted, id); };
  };
  const auto is_inactive_task = among(revocations.inactive_tasks);
  const auto is_inactive_trigger = among(revocations.inactive_triggers);
  const auto retimed = among(revocations.retimed_triggers);
  const auto cancelled = among(revocations.cancelled_records);
  executor.withdraw(
      [&](const store::RunRow& run) {
        return retimed(run.trigger_id) && run.scheduled > now && run.seq <= revocations.last_record;
      },
      "its trigger was changed before its time");
  auto seqs = executor.withdraw([&](const store::RunRow& run) { return cancelled(run.seq); },
                                "cancelled by an operator");
  // The store decides what becomes of these.
  for (const store::Id seq : executor.withdraw([&](const store::RunRow& run) {
         return is_inactive_task(run.task_id) || is_inactive_trigger(run.trigger_id);
       })) {
    seqs.push_back(seq);
  }
  return seqs;
}

void stop_attempt(JobExecutor& executor, store::Id seq, store::Topic why) {
  const auto is_it = [seq](const store::RunRow& run) { return run.seq == seq; };
  const std::string reason =
      why == store::Topic::replace ? "replaced by a later run" : "cancelled by an operator";
  executor.withdraw(is_it, reason);
  executor.stop(is_it, RunStatus::cancelled, reason);
}

}  // namespace detent::engine
