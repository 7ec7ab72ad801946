#include "agenda_updater.hpp"

#include "capacity.hpp"

namespace detent::engine {

void AgendaUpdater::set_capabilities(store::Capabilities capabilities) {
  capabilities_ = std::move(capabilities);
  for (auto& [id, task] : tasks_) judge(task);
}

void AgendaUpdater::set_placement(store::Placement placement) {
  placement_ = std::move(placement);
  for (auto& [id, task] : tasks_) judge(task);
}

void AgendaUpdater::set_shares(Shares shares) { must_rearrange_ |= std::exchange(shares_, shares) != shares; }

void AgendaUpdater::set_task(store::TaskPtr row) {
  KnownTask& task = tasks_[row->id];
  must_rearrange_ |= task.is_runnable && (needs_thread(*task.row) != needs_thread(*row) ||
                                          task.row->task.overlap != row->task.overlap);
  task.row = std::move(row);
  judge(task);
}

void AgendaUpdater::set_entry(const store::Entry& entry) {
  const store::TaskRow* task = entry.time ? runnable_task(entry.task) : nullptr;
  if (task == nullptr) return agenda_.erase(entry);
  const auto [line, delay] = place(entry, *task);
  agenda_.put(entry, line, delay);
}

void AgendaUpdater::start_over() {
  is_starting_over_ = true;
  agenda_.clear();
  tasks_to_read_.clear();
}

void AgendaUpdater::finish() {
  is_starting_over_ = false;
  tasks_to_read_.clear();
  if (!std::exchange(must_rearrange_, false)) return;
  agenda_.rearrange([&](Agenda::Item& item) {
    const auto [line, delay] = place(item.entry(), *tasks_.at(item.task).row);
    item.line = line;
    item.delay_ms = static_cast<std::int16_t>(delay.count());
  });
}

const store::TaskRow* AgendaUpdater::runnable_task(store::Id id) const {
  const auto task = tasks_.find(id);
  return task != tasks_.end() && task->second.is_runnable ? task->second.row.get() : nullptr;
}

void AgendaUpdater::judge(KnownTask& task) {
  const bool was_runnable = task.is_runnable;
  task.is_runnable = task.row->problem.empty() && capabilities_.unmet_need(*task.row, placement_).empty();
  if (task.is_runnable && !was_runnable && !is_starting_over_) tasks_to_read_.push_back(task.row->id);
}

std::pair<Agenda::Line, Duration> AgendaUpdater::place(const store::Entry& entry,
                                                       const store::TaskRow& task) const {
  using enum Agenda::Line;
  if (entry.kind == store::Entry::Kind::backfill) return {backfill, {}};
  const Agenda::Line waiting_line = needs_thread(task) ? pool : direct;
  if (entry.kind == store::Entry::Kind::queued) return {waiting_line, {}};
  if (entry.kind == store::Entry::Kind::follower)
    return {task.task.overlap == Overlap::wait ? waiting_line : on_time, {}};
  return {task.task.overlap == Overlap::wait ? waiting_line : on_time,
          task.task.host.empty() ? shares_.head_start(entry) : Duration()};
}

}  // namespace detent::engine
