#include "feed_dispatcher.hpp"

#include <ranges>

namespace detent::engine {

Membership::View FeedDispatcher::catch_up(store::Transaction& transaction) {
  Membership::View view = membership_.look(transaction);
  // Another server may have another history, under the same numbers.
  if (std::exchange(server_start_, transaction.server_start()) != transaction.server_start()) start_over();
  read_peers(transaction, view);  // First too, so that entries are placed once.
  seen_ = store::catch_up(transaction, seen_, *this);
  read_peers(transaction, view);
  if (!updater_.tasks_to_read().empty())
    store::read_entries_of_tasks(transaction, store::distinct(updater_.tasks_to_read()), *this);
  updater_.finish();
  next_release_ = transaction.counters().release_at;
  return view;
}

void FeedDispatcher::read_peers(store::Transaction& transaction, const Membership::View& view) {
  std::map<store::Id, NodeInfo::State> states;
  for (const store::NodeRow& other : view.others) {
    if (other.info.state != NodeInfo::State::dead) states[other.id] = other.info.state;
  }
  if (states == peers_) return;
  std::vector<AgendaUpdater::Peer> peers;
  for (auto& [id, capabilities] :
       store::capabilities_of(transaction, std::vector(std::from_range, std::views::keys(states))))
    peers.push_back(
        {id < membership_.id(), std::move(capabilities), states[id] == NodeInfo::State::draining});
  updater_.set_peers(std::move(peers));
  peers_ = std::move(states);
}

void FeedDispatcher::placement_is(store::Placement placement) {
  updater_.set_placement(std::move(placement));
  peers_.reset();
}

void FeedDispatcher::forget_all() {
  seen_.reset();
  updater_.start_over();
}

void FeedDispatcher::task_is(store::TaskPtr task) {
  commands_.hide_secrets_of(task->task.http);
  updater_.set_task(std::move(task));
}

}  // namespace detent::engine
