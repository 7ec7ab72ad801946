#include "admission.hpp"

#include <algorithm>

#include "timing.hpp"

namespace detent::store {
namespace {

/// A file that drops or renames a timer ends its times, and not the retries and followers that it is owed. A
/// dropped task stays for all its timers' runs.
bool outlives_trigger(Transaction& transaction, const RunRow& run) {
  return transaction.tasks().get(run.task_id)->is_retiring ||
         (!run.is_due_time() &&
          transaction.triggers().get(run.trigger_id, TriggerTable::Details::with)->details->origin ==
              Origin::dropped);
}

}  // namespace

bool is_in_force(const TriggerRow& row, const TaskRow& task) {
  return takes_followers(row, task) && row.progress.state == TriggerState::active && !task.paused_at;
}

bool takes_followers(const TriggerRow& row, const TaskRow& task) {
  const TriggerState state = row.progress.state;
  return (state == TriggerState::active || state == TriggerState::paused) &&
         row.presence == Presence::present && row.problem.empty() && task.problem.empty();
}

Verdict judge_unstarted(Transaction& transaction, const RunRow& run) {
  using enum Verdict::Kind;
  const TaskRow& task = *transaction.tasks().get(run.task_id);
  const TriggerRow* row = transaction.triggers().get(run.trigger_id);
  const TriggerState state = row ? row->progress.state : TriggerState::active;
  if (task.presence != Presence::present) return {cancel, "its task was removed before it started"};
  if (!run.by_hand) {
    if (row && row->presence != Presence::present && !outlives_trigger(transaction, run))
      return {cancel, "its trigger was removed before it started"};
    if (state == TriggerState::uninstalled) return {cancel, "its trigger was uninstalled before it started"};
  }
  const bool is_asked_for = run.by_hand && run.retried + run.recovered == 0;
  if (!is_asked_for && (state == TriggerState::paused || task.paused_at)) {
    // A pause cancels a time that will come round again. It only holds other work, which is already owed.
    const auto timing = run.is_due_time() && row ? Timing::if_valid(transaction, *row) : std::nullopt;
    const bool comes_again =
        timing && !timing->is_one_shot() && (row->progress.next || timing->is_fixed_delay());
    return {comes_again ? cancel : hold, "it was paused before it started"};
  }
  return {task.problem.empty() ? go : hold};
}

std::array<Resource, 1> resources_of(const TaskRow& task) {
  const int limit = task.task.concurrency;
  return {{{{ResourceName::Kind::task, task.id}, limit == Task::unlimited ? Resource::unlimited : limit}}};
}

bool is_limited(const TaskRow& task) {
  return std::ranges::any_of(resources_of(task),
                             [](const Resource& resource) { return resource.slots != Resource::unlimited; });
}

void Tally::add(const TaskRow& task, std::int64_t claims) {
  for (const Resource& resource : resources_of(task)) {
    const auto count = claims_.try_emplace(resource.name).first;
    count->second += claims;
    if (count->second == 0) claims_.erase(count);
  }
}

std::int64_t Tally::operator[](const ResourceName& name) const {
  const auto found = claims_.find(name);
  return found == claims_.end() ? 0 : found->second;
}

std::int64_t Occupancy::room(const TaskRow& task, std::int64_t in_turn) const {
  // Under any other `overlap`, a time must not wait behind a run.
  if (task.task.overlap != Overlap::wait) in_turn = 0;
  std::int64_t room = Resource::unlimited;
  for (const Resource& resource : resources_of(task)) {
    if (resource.slots == Resource::unlimited) continue;
    const std::int64_t slots = grant(resource);
    room = std::min(room, slots + (slots > 0 ? in_turn : 0) - here[resource.name]);
  }
  return room;
}

Tally claims_elsewhere(Transaction& transaction, Id node) {
  std::vector<Id> tasks;
  std::vector<std::int64_t> counts;
  transaction.db().query("SELECT task_id, count(*) FROM detent_live WHERE node <> ?1 GROUP BY task_id",
                         {node}, [&](Values row) {
                           tasks.push_back(row[0].integer());
                           counts.push_back(row[1].integer());
                         });
  transaction.tasks().preload(tasks);
  Tally tally;
  for (std::size_t index = 0; index < tasks.size(); ++index)
    tally.add(*transaction.tasks().get(tasks[index]), counts[index]);
  return tally;
}

}  // namespace detent::store
