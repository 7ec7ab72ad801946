#include "timed_wait.hpp"

#include <pthread.h>

#include <algorithm>

namespace detent {

using std::chrono::steady_clock;

steady_clock::time_point deadline_in(Timeout timeout) {
  constexpr std::chrono::years for_ever{100};
  return steady_clock::now() +
         std::chrono::ceil<steady_clock::duration>(std::clamp<Timeout>(timeout, {}, for_ever));
}

bool wait_until(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
                steady_clock::time_point deadline) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
  const timespec time{seconds.time_since_epoch().count(), (deadline - seconds).count()};
  return pthread_cond_clockwait(condition.native_handle(), lock.mutex()->native_handle(), CLOCK_MONOTONIC,
                                &time) == 0;
}

bool sleep_unless_stopped(const std::stop_token& stop, Timeout timeout) {
  std::mutex mutex;
  std::condition_variable stopped;
  const std::stop_callback wake(stop, [&] {
    const std::scoped_lock lock(mutex);
    stopped.notify_one();
  });
  std::unique_lock lock(mutex);
  return !wait_for(stopped, lock, timeout, [&] { return stop.stop_requested(); });
}

}  // namespace detent
