#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

// Waits that no step of the wall clock lengthens. Some builds of libstdc++, such as conda-forge's, time every
// wait on a condition variable by the wall clock, so that setting it back an hour would stop firing for an
// hour.

namespace detent {

/// Any duration converts to it without overflow.
using Timeout = std::chrono::duration<double>;

std::chrono::steady_clock::time_point deadline_in(Timeout timeout);

/// Returns false if the deadline has passed. May wake for no reason.
bool wait_until(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
                std::chrono::steady_clock::time_point deadline);

/// Returns whether `is_met` came true in time.
bool wait_for(std::condition_variable& condition, std::unique_lock<std::mutex>& lock, Timeout timeout,
              std::predicate auto is_met) {
  const auto deadline = deadline_in(timeout);
  while (!is_met()) {
    if (!wait_until(condition, lock, deadline)) return is_met();
  }
  return true;
}

/// Returns false as soon as a stop is requested.
bool sleep_unless_stopped(const std::stop_token& stop, Timeout timeout);

}  // namespace detent
