#include "listeners.hpp"

#include <algorithm>

#include "threads.hpp"

namespace detent::engine {

void Listeners::log(LogLevel level, std::string_view message) const {
  try {
    if (sink_) callbacks.notify([&] { sink_(level, message); });
  } catch (...) {
    // There is nowhere left to say so.
  }
}

void Listeners::listen(Listener listener) {
  const std::scoped_lock lock(mutex_);
  if (listener.allow || listener.started) wants_starts_ = true;
  if (listener.finished || listener.misfired) wants_events_ = true;
  auto more = std::make_shared<std::vector<Listener>>(*current_);
  more->push_back(std::move(listener));
  current_ = std::move(more);
}

std::shared_ptr<const std::vector<Listener>> Listeners::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

template <class Call>
void Listeners::guarded(Call call) const {
  try {
    callbacks.notify(call);
  } catch (...) {
    log(LogLevel::error, "a listener threw: " + current_error());
  }
}

bool Listeners::before_start(Execution& execution) const {
  if (!wants_starts_) return true;
  const Callbacks::Scope scope(callbacks, Callbacks::Kind::run);
  const auto all = current();
  const Run run = execution.claim().describe(node_);
  try {
    if (std::ranges::any_of(*all, [&](const Listener& one) { return one.allow && !one.allow(run); })) {
      execution.veto();
      return false;
    }
  } catch (...) {
    // Not a veto, which would drop work that nobody chose to drop.
    execution.fail("an allow listener threw: " + current_error());
    return false;
  }
  for (const Listener& listener : *all) {
    if (listener.started) guarded([&] { listener.started(run); });
  }
  return true;
}

void Listeners::tell(const CommitEvents& events) const {
  const auto all = current();
  const auto tell_of = [&](const Run& run) {
    for (const Listener& listener : *all) {
      if (listener.finished) guarded([&] { listener.finished(run); });
    }
  };
  for (const auto& execution : events.finished) tell_of(execution->claim().describe(node_));
  for (const store::Misfired& one : events.misfires) {
    const Listener::Misfire misfire{
        one.task->task.service, one.task->task.name, one.trigger, one.due, events.time, one.decision};
    for (const Listener& listener : *all) {
      if (listener.misfired) guarded([&] { listener.misfired(misfire); });
    }
  }
  for (const store::Attempt& attempt : events.ended)
    tell_of(attempt.describe(events.dead_node.empty() ? node_ : events.dead_node));
}

}  // namespace detent::engine
