#include "launchers.hpp"

#include <ranges>

#include "engine/threads.hpp"

namespace detent::engine {
namespace {

/// A launch that has taken this long is waiting for something, such as its folder, and others pass it.
constexpr std::chrono::milliseconds patience(20);

}  // namespace

void Launchers::dismiss() {
  is_dismissed_ = true;
  ready_.notify_all();
}

// Threads stay once they have been added: a command may have asked to die with the thread that started it.
void Launchers::add_thread() {
  threads_.push_back(named_thread("detent-launcher", [this] { work(); }));
}

// One launch at a time, and one more for each that has stalled, so that a run of slow ones is soon passed.
bool Launchers::may_launch() const {
  const auto long_ago = std::chrono::steady_clock::now() - patience;
  const auto fresh =
      std::ranges::distance(under_way_ | std::views::reverse |
                            std::views::take_while([&](auto began) { return began > long_ago; }));
  return fresh <= std::ssize(under_way_) - fresh;
}

bool Launchers::await_turn(std::unique_lock<std::mutex>& lock) {
  while (!is_dismissed_ && (!setup_.has_work() || !may_launch())) {
    if (!setup_.has_work() || is_timing_) {
      ready_.wait(lock);
      continue;
    }
    is_timing_ = true;
    lock.unlock();
    std::this_thread::sleep_for(patience / 2);
    lock.lock();
    is_timing_ = false;
  }
  if (is_dismissed_) return false;
  try {
    if (threads_.size() == under_way_.size() + 1) add_thread();  // To take over if this one stalls.
  } catch (const std::system_error&) {
    // The next launch tries again.
  }
  return true;
}

void Launchers::work() {
  std::unique_lock lock(setup_.mutex);
  while (await_turn(lock)) {
    const Launch launch = setup_.take_next();
    if (!launch) continue;
    const auto began = under_way_.insert(under_way_.end(), std::chrono::steady_clock::now());
    lock.unlock();
    launch();
    lock.lock();
    under_way_.erase(began);
  }
}

}  // namespace detent::engine
