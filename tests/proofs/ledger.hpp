#pragma once

#include <detent/job.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <span>

namespace detent::test {

/// What jobs really did, as against what the store says. It is in memory that forked processes share, so it
/// outlives a node that is killed.
class Ledger {
 public:
  enum class End {
    none,
    succeeded,
    failed,
    stopped,  ///< It was told to stop.
    killed,   ///< Its process died.
  };
  struct Entry {
    RunId run;
    int attempt;
    int process;
    std::array<char, 16> task;
    std::array<char, 16> edition;  ///< A parameter of its trigger.
    std::array<char, 16> build;    ///< A parameter of its task.
    Instant scheduled;
    Instant started;
    int running_beside;  ///< Runs of its task that were under way when it started.
    std::atomic<End> end;
    std::atomic<bool> is_written;
  };

  struct Unmap {
    void operator()(Ledger* ledger) const;
  };
  static std::unique_ptr<Ledger, Unmap> make();

  Entry& start(JobContext& context, Instant now);
  void note_killed(int process);
  /// Only while no job is starting.
  std::span<const Entry> entries() const { return {entries_.data(), size_}; }

  /// How many writes nodes have made to the store.
  std::atomic<std::int64_t> writes;

 private:
  std::atomic<std::size_t> size_;
  std::array<Entry, 5000> entries_;
};

}  // namespace detent::test
