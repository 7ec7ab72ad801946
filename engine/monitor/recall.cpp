// How the monitor takes back claims, and stops jobs, that a change has overtaken.

#include "job_scheduler_monitor.hpp"

namespace detent::engine {

void JobSchedulerMonitor::stop_runs() {
  for (const auto& [seq, why] : std::exchange(stops_, {})) {
    const auto is_it = [seq = seq](const store::RunRow& run) { return run.seq == seq; };
    const std::string reason =
        why == store::ChangeKind::replace ? "replaced by a later run" : "cancelled by an operator";
    executor_.withdraw(is_it, reason);
    executor_.stop(is_it, RunStatus::cancelled, reason);
    has_progress_ = true;
  }
}

std::vector<store::Id> JobSchedulerMonitor::obey(const store::Recall& recall) {
  std::vector<store::Id> taken_back;
  if (!recall.empty()) {
    const std::scoped_lock lock(exchange_mutex_);
    taken_back = take_back(recall);
  }
  signal(must_poll_);
  return taken_back;
}

std::vector<store::Id> JobSchedulerMonitor::take_back(const store::Recall& recall) {
  const auto among = [](const std::vector<store::Id>& ids) {
    return [sorted = store::distinct(ids)](store::Id id) { return std::ranges::binary_search(sorted, id); };
  };
  const auto halted_task = among(recall.halted_tasks);
  const auto halted_trigger = among(recall.halted_triggers);
  const auto retimed = among(recall.retimed_triggers);
  const auto cancelled = among(recall.records);
  const Instant now = setup_.clock.now();
  executor_.withdraw(
      [&](const store::RunRow& run) {
        return retimed(run.trigger_id) && run.scheduled > now && run.seq <= recall.last_record;
      },
      "its trigger was changed before its time");
  auto seqs = executor_.withdraw([&](const store::RunRow& run) { return cancelled(run.seq); },
                                 "cancelled by an operator");
  // The store decides what becomes of these.
  for (const store::Id seq : executor_.withdraw([&](const store::RunRow& run) {
         return halted_task(run.task_id) || halted_trigger(run.trigger_id);
       })) {
    seqs.push_back(seq);
  }
  return seqs;
}

}  // namespace detent::engine
