#include "event_dispatcher.hpp"

#include "threads.hpp"

namespace detent::engine {

EventDispatcher::EventDispatcher(const Listeners& listeners, Thread thread) : listeners_(listeners) {
  if (thread == Thread::own) thread_ = named_thread("detent-events", [this] { deliver(); });
}

void EventDispatcher::close() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
}

void EventDispatcher::post(CommitEvents events) {
  constexpr std::size_t longest_backlog = 200'000;
  if (events.size() == 0 || !listeners_.wants_events()) return;
  if (!thread_.joinable()) return listeners_.tell(events);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return backlog_ < longest_backlog; });
  backlog_ += events.size();
  queue_.push_back(std::move(events));
  changed_.notify_all();
}

void EventDispatcher::deliver() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::optional<CommitEvents> events = std::move(queue_.front());
    queue_.pop_front();
    const std::size_t size = events->size();
    lock.unlock();
    listeners_.tell(*events);
    events.reset();
    lock.lock();
    backlog_ -= size;
    changed_.notify_all();
  }
}

}  // namespace detent::engine
