#include "followers.hpp"

#include "admission.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

bool satisfies(RunStatus status, After::Outcome outcome) {
  if (status == RunStatus::succeeded) return outcome != After::Outcome::failed;
  return is_failure(status) && outcome != After::Outcome::succeeded;
}

}  // namespace

Followers::Followers(Transaction& transaction, std::span<Attempt* const> attempts)
    : transaction_(transaction) {
  std::vector<Id> tasks{follows_any_task};
  for (const Attempt* attempt : attempts) {
    if (tasks.back() != attempt->run.task_id) tasks.push_back(attempt->run.task_id);
  }
  std::vector<Id> triggers;
  std::vector<Id> followed;
  transaction.db().for_ids("SELECT id, follows FROM detent_triggers WHERE follows",
                           distinct(std::move(tasks)), [&](Values row) {
                             triggers.push_back(row[0].integer());
                             followed.push_back(row[1].integer());
                           });
  transaction.triggers().preload(triggers);
  for (std::size_t index = 0; index < triggers.size(); ++index) {
    TriggerRow* row = transaction.triggers().get(triggers[index]);
    auto timing = Timing::if_valid(transaction, *row);
    if (timing && timing->schedule.kind() == Schedule::Kind::after) {
      by_task_.emplace(followed[index], Follower{row, std::move(*timing)});
    }
  }
}

void Followers::start_after(const Attempt& ended) {
  if (by_task_.empty()) return;
  const bool is_alert = ended.run.rule == rule::alert;
  for (auto [one, end] = by_task_.equal_range(ended.run.task_id); one != end; ++one) {
    start(one->second, ended,
          is_alert || ended.run.rule == rule::backfill ? std::string_view(ended.run.rule) : rule::after);
  }
  // An alert raises no alert, or two that fail would start each other for ever.
  if (is_alert) return;
  for (auto [one, end] = by_task_.equal_range(follows_any_task); one != end; ++one) {
    const std::string& service = one->second.timing.schedule.after().service;
    if (one->second.row->task_id != ended.run.task_id &&
        (service.empty() || service == ended.task->task.service)) {
      start(one->second, ended, rule::alert);
    }
  }
}

void Followers::start(const Follower& follower, const Attempt& ended, std::string_view rule) {
  TriggerRow& row = *follower.row;
  const Timing& timing = follower.timing;
  const Instant now = transaction_.now();
  const auto is_excluded = [&](Instant time) {
    return timing.calendar && timing.calendar->excludes(time, timing.zone);
  };
  if (!satisfies(ended.run.status, timing.schedule.after().outcome) ||
      !takes_followers(row, *transaction_.tasks().get(row.task_id)) || now < row.definition.start ||
      (row.definition.end && now > row.definition.end) ||
      (is_excluded(ended.run.scheduled) && (rule == rule::backfill || is_excluded(now)))) {
    return;
  }
  ++row.progress.fire_count;
  row.progress.prev = now;
  RunRow run = transaction_.runs().create(row.task_id, &row, ended.run.scheduled, rule);
  transaction_.runs().give_own_key(run);
  run.not_before = now + row.start_delay;
  run.params = overlay_params(row.params, {{"DETENT_AFTER_SERVICE", ended.task->task.service},
                                           {"DETENT_AFTER_TASK", ended.task->task.name},
                                           {"DETENT_AFTER_RUN_ID", std::to_string(ended.run.run_id())},
                                           {"DETENT_AFTER_STATUS", std::string(to_string(ended.run.status))},
                                           {"DETENT_AFTER_MESSAGE", ended.run.message}});
  transaction_.runs().queue(std::move(run));
}

}  // namespace detent::store
