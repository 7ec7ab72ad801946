#pragma once

#include <thread>

#include "listeners.hpp"

namespace detent::engine {

/// Tells listeners what was committed.
class EventDispatcher {
 public:
  /// With a thread of its own, a slow listener makes no job late. Without, `post` tells them itself.
  enum class Thread { own, callers };
  EventDispatcher(const Listeners& listeners, Thread thread);
  ~EventDispatcher() { close(); }

  /// Waits only while the listeners are very far behind.
  void post(CommitEvents events);
  /// Returns once all that was posted has been delivered.
  void close();

 private:
  void deliver();

  const Listeners& listeners_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<CommitEvents> queue_;
  std::size_t backlog_ = 0;
  bool closing_ = false;
  std::jthread thread_;
};

}  // namespace detent::engine
