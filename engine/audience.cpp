#include "audience.hpp"

#include "threads.hpp"

namespace detent::engine {

void Audience::log(LogLevel level, std::string_view message) const {
  try {
    if (sink_) sink_(level, message);
  } catch (...) {
    // There is nowhere left to say so.
  }
}

void Audience::listen(Listener listener) {
  const std::scoped_lock lock(mutex_);
  if (listener.allow || listener.started) wants_starts_ = true;
  if (listener.finished || listener.misfired) wants_news_ = true;
  auto more = std::make_shared<std::vector<Listener>>(*listeners_);
  more->push_back(std::move(listener));
  listeners_ = std::move(more);
}

std::shared_ptr<const std::vector<Listener>> Audience::listeners() const {
  const std::scoped_lock lock(mutex_);
  return listeners_;
}

template <class Call>
void Audience::guarded(Call call) const {
  try {
    call();
  } catch (...) {
    log(LogLevel::error, "a listener threw: " + current_error());
  }
}

bool Audience::before_start(const store::Attempt& attempt) const {
  if (!wants_starts_) return true;
  const auto all = listeners();
  const Run run = attempt.describe(node_);
  bool is_allowed = true;
  for (const Listener& listener : *all) {
    if (listener.allow && is_allowed) guarded([&] { is_allowed = listener.allow(run); });
  }
  for (const Listener& listener : *all) {
    if (listener.started && is_allowed) guarded([&] { listener.started(run); });
  }
  return is_allowed;
}

void Audience::tell(const News& news) const {
  const auto all = listeners();
  const auto tell_of = [&](const Run& run) {
    for (const Listener& listener : *all) {
      if (listener.finished) guarded([&] { listener.finished(run); });
    }
  };
  for (const auto& execution : news.finished) tell_of(execution->claim().describe(node_));
  for (const store::Misfired& one : news.misfires) {
    const Listener::Misfire misfire{
        one.task->task.service, one.task->task.name, one.trigger, one.due, news.time, one.decision};
    for (const Listener& listener : *all) {
      if (listener.misfired) guarded([&] { listener.misfired(misfire); });
    }
  }
  for (const store::Attempt& attempt : news.ended)
    tell_of(attempt.describe(news.dead_node.empty() ? node_ : news.dead_node));
}

Herald::Herald(const Audience& audience)
    : audience_(audience), thread_(named_thread("detent-events", [this] { deliver(); })) {}

Herald::~Herald() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

void Herald::post(News news) {
  constexpr std::size_t longest_backlog = 200'000;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return backlog_ < longest_backlog; });
  backlog_ += news.size();
  queue_.push_back(std::move(news));
  changed_.notify_all();
}

void Herald::deliver() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::optional<News> news = std::move(queue_.front());
    queue_.pop_front();
    const std::size_t size = news->size();
    lock.unlock();
    audience_.tell(*news);
    news.reset();
    lock.lock();
    backlog_ -= size;
    changed_.notify_all();
  }
}

}  // namespace detent::engine
