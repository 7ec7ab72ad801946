#include "feed_dispatcher.hpp"

namespace detent::engine {

Membership::View FeedDispatcher::catch_up(store::Transaction& transaction) {
  Membership::View view = membership_.look(transaction);
  if (plans_ahead_) updater_.set_shares(view.shares);
  seen_ = store::catch_up(transaction, seen_, *this);
  if (!updater_.tasks_to_read().empty())
    store::read_entries_of_tasks(transaction, store::distinct(updater_.tasks_to_read()), *this);
  updater_.finish();
  next_release_ = transaction.counters().release_at;
  return view;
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
