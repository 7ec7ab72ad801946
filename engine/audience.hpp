#pragma once

#include <detent/scheduler.hpp>

#include <atomic>
#include <thread>

#include "execution/execution.hpp"
#include "store/claims.hpp"

namespace detent::engine {

/// What one commit made durable.
struct News {
  Instant time;
  std::vector<std::unique_ptr<Execution>> finished;
  std::vector<store::Misfired> misfires;
  std::deque<store::Attempt> ended;
  std::string dead_node;  ///< Whose claims those were, if not this node's.

  std::size_t size() const { return finished.size() + misfires.size() + ended.size(); }
};

/// The host's log sink and listeners. Nothing that they throw gets out. Thread-safe.
class Audience {
 public:
  Audience(std::string node, LogSink sink) : node_(std::move(node)), sink_(std::move(sink)) {}

  void log(LogLevel level, std::string_view message) const;
  void listen(Listener listener);

  /// Returns false for a veto.
  bool before_start(const store::Attempt& attempt) const;
  bool wants_news() const { return wants_news_; }
  void tell(const News& news) const;

 private:
  std::shared_ptr<const std::vector<Listener>> listeners() const;
  template <class Call>
  void guarded(Call call) const;

  std::string node_;
  LogSink sink_;
  mutable std::mutex mutex_;
  std::shared_ptr<const std::vector<Listener>> listeners_ = std::make_shared<std::vector<Listener>>();
  std::atomic<bool> wants_starts_ = false;
  std::atomic<bool> wants_news_ = false;
};

/// Tells the audience on a thread of its own, so that a slow listener makes no job late.
class Herald {
 public:
  explicit Herald(const Audience& audience);
  /// Delivers what is left.
  ~Herald();

  /// Waits only while the listeners are very far behind.
  void post(News news);

 private:
  void deliver();

  const Audience& audience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<News> queue_;
  std::size_t backlog_ = 0;
  bool closing_ = false;
  std::jthread thread_;
};

}  // namespace detent::engine
