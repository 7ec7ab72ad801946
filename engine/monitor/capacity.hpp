#pragma once

#include "pace.hpp"
#include "store/firing/admission.hpp"

namespace detent::engine {

/// Bounds an exchange, and so how long other writers wait.
inline constexpr std::int64_t largest_batch = 4096;

inline bool needs_thread(const store::TaskRow& task) { return !task.task.class_name.empty(); }

/// How many more claims a node can start soon, given its threads, its runners, the tasks' resources and the
/// pace at which jobs have been ending. Not thread-safe.
class Capacity {
 public:
  struct Setup {
    int threads;
    std::int64_t most_direct;  ///< Commands and calls under way.
    bool plans_ahead;          ///< If not, pace counts for nothing, and only what can start at once fits.
  };
  explicit Capacity(Setup setup) : setup_(setup) {}

  /// `unlaunched` are the due commands and calls that wait for their runners.
  void update(Clock::Steady now, std::size_t unlaunched);
  void set_elsewhere(store::Tally claims) { occupancy_.elsewhere = std::move(claims); }

  /// Counts claims as held, or with a negative number, as no longer held.
  void hold(const store::TaskRow& task, std::int64_t claims);
  /// A held claim has ended, or with the status `queued`, has been given back.
  void ended(const store::Attempt& attempt);
  /// A pick needed no job, such as a time that was skipped. It counts as a quick job, or a mass of such picks
  /// would be taken only as many at a time as there are threads.
  void note_fruitless(store::Id task);

  // For claims that are due `ahead` from now.
  std::int64_t room(const store::TaskRow& task, Duration ahead) const;
  std::int64_t pool_room(Duration ahead) const;
  /// How many of the task's runs are likely to end before such a claim has waited too long.
  std::int64_t in_turn(const store::TaskRow& task, Duration ahead) const;

  /// Whether the task's resources are all taken, whatever room the node has.
  bool is_at_limit(const store::TaskRow& task) const { return occupancy_.room(task, 0) <= 0; }
  const store::Tally& held() const { return occupancy_.here; }
  std::int64_t claims() const { return pool_claims_ + direct_claims_; }

 private:
  /// Every claim may start, and so need a slot of the journal, before the next exchange.
  std::int64_t journal_room() const;

  const Setup setup_;
  Clock::Steady now_;
  store::Occupancy occupancy_;
  std::int64_t pool_claims_ = 0;
  std::int64_t direct_claims_ = 0;
  std::int64_t launched_ = 0;  ///< Of the direct claims, those that did not wait for a runner at `update`.
  Pace pool_pace_;
  std::unordered_map<store::Id, Pace> task_paces_;
};

}  // namespace detent::engine
