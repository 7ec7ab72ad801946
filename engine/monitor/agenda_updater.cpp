#include "agenda_updater.hpp"

#include "capacity.hpp"

namespace detent::engine {

void AgendaUpdater::set_capabilities(store::Capabilities capabilities) {
  capabilities_ = std::move(capabilities);
  judge_all();
}

void AgendaUpdater::set_placement(store::Placement placement) {
  placement_ = std::move(placement);
  judge_all();
}

void AgendaUpdater::set_peers(std::vector<Peer> peers) {
  peers_ = std::move(peers);
  judge_all();
}

void AgendaUpdater::refresh_secrets() {
  if (secrets_.refresh()) judge_all();
}

void AgendaUpdater::set_task(store::TaskPtr row) {
  KnownTask& task = tasks_[row->id];
  must_rearrange_ |= task.is_runnable && (needs_thread(*task.row) != needs_thread(*row) ||
                                          task.row->task.overlap != row->task.overlap);
  task.row = std::move(row);
  judge(task);
}

void AgendaUpdater::set_entry(const store::Entry& entry) {
  const auto task = entry.time ? tasks_.find(entry.task) : tasks_.end();
  if (task == tasks_.end() || !task->second.is_runnable) return agenda_.erase(entry);
  const auto [line, delay] = place(entry, task->second);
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
    const auto [line, delay] = place(item.entry(), tasks_.at(item.task));
    item.line = line;
    item.delay_ms = static_cast<std::int16_t>(delay.count());
  });
}

const store::TaskRow* AgendaUpdater::runnable_task(store::Id id) const {
  const auto task = tasks_.find(id);
  return task != tasks_.end() && task->second.is_runnable ? task->second.row.get() : nullptr;
}

store::TaskPtr AgendaUpdater::in_own_folder(const store::TaskRow& task) const {
  const auto known = task.task.dir.empty() ? tasks_.end() : tasks_.find(task.id);
  return known == tasks_.end() ? nullptr : known->second.in_own_folder;
}

void AgendaUpdater::judge_all() {
  for (auto& [id, task] : tasks_) judge(task);
}

void AgendaUpdater::judge(KnownTask& task) {
  const store::TaskRow& row = *task.row;
  task.in_own_folder.reset();
  if (std::string folder = capabilities_.folder_of(row.task, placement_); folder != row.task.dir) {
    auto own = std::make_shared<store::TaskRow>(row);
    own->task.dir = std::move(folder);
    task.in_own_folder = std::move(own);
  }
  const bool is_able = row.problem.empty() && capabilities_.unmet_need(row, placement_).empty();
  const bool lacks_secrets =
      is_able && !secrets_.has_all_of((task.in_own_folder ? *task.in_own_folder : row).task);
  lacks_secrets ? void(lacks_secrets_of_.insert(row.id)) : void(lacks_secrets_of_.erase(row.id));

  bool is_left_to_others = false;
  bool is_shared = false;
  Shares shares;
  for (const Peer& peer : peers_) {
    if (!peer.capabilities.unmet_need(row, placement_).empty()) continue;
    is_shared = true;
    const bool peer_lacks_secrets = peer.capabilities.lacks_secrets_of.contains(row.id);
    is_left_to_others |= lacks_secrets && !peer_lacks_secrets;
    if (!plans_ahead_ || peer.is_draining || peer_lacks_secrets != lacks_secrets) continue;
    ++shares.nodes;
    if (peer.is_older) ++shares.rank;
  }
  takeovers_.set_shared(row.id, is_shared);
  const bool was_runnable = std::exchange(task.is_runnable, is_able && !is_left_to_others);
  must_rearrange_ |= std::exchange(task.shares, shares) != shares && was_runnable;
  if (task.is_runnable && !was_runnable && !is_starting_over_) tasks_to_read_.push_back(row.id);
}

std::pair<Agenda::Line, Duration> AgendaUpdater::place(const store::Entry& entry,
                                                       const KnownTask& known) const {
  const store::TaskRow& task = *known.row;
  using enum Agenda::Line;
  if (entry.kind == store::Entry::Kind::backfill) return {backfill, {}};
  const Agenda::Line waiting_line = needs_thread(task) ? pool : direct;
  if (entry.kind == store::Entry::Kind::queued) return {waiting_line, {}};
  if (entry.kind == store::Entry::Kind::follower)
    return {task.task.overlap == Overlap::wait ? waiting_line : on_time, {}};
  return {task.task.overlap == Overlap::wait ? waiting_line : on_time, known.shares.head_start(entry)};
}

}  // namespace detent::engine
