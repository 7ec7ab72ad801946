#pragma once

#include <detent/control.hpp>

// Following runs from outside the scheduler, through the store.

namespace detent::cli {

inline constexpr Duration poll_interval = std::chrono::milliseconds(100);

constexpr bool is_over(RunStatus status) {
  return status != RunStatus::queued && status != RunStatus::running;
}

/// Why no node is taking work, or nothing if one is.
std::string why_idle(const Control& store);
/// Why a queued run is not going to start as things stand, or nothing.
std::string why_stuck(const Control& store, const Run& run);

/// Oldest first, with their output. Throws NotFound.
std::vector<Run> attempts_of(const Control& store, RunId id);

/// Waits until a run is over, retries and all, and returns its last attempt. Throws Error rather than wait
/// for a run that no scheduler is going to finish.
Run wait_for_run(const Control& store, RunId id);

/// After a change: says when the target fires next, and what would keep it from firing.
void show_outlook(const Control& store, const Target& target, const Zone& zone);

/// Prints all that is known of one attempt.
void show_attempt(const Run& run, const Zone& zone);

/// A line for each, which starts with `label`.
void show_holds(const std::vector<Hold>& holds, std::string_view label, const Zone& zone);

}  // namespace detent::cli
