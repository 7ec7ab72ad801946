#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/boot_clock.hpp"
#include "base/close_on_fork.hpp"
#include "base/file_descriptor.hpp"

namespace detent::engine {

/// Kills the commands of a scheduler that has died, even of kill -9. It is a small shell that waits for a
/// pipe from this process to close, and then reads a shared table of commands. It holds the node's lock until
/// their processes are gone, so nobody starts the tasks again meanwhile. It also kills a command whose
/// deadline passes, which a suspended scheduler could not. Not thread-safe.
class OrphanGuard {
 public:
  static constexpr std::size_t capacity = 10'000;
  using Deadline = std::optional<BootClock::time_point>;

  /// One command, as words for the shell. It is used apart from the guard, and allocates nothing.
  class Entry {
   public:
    /// Past the first few, the guard has to find them by their parents.
    void set_sessions(std::span<const pid_t> sessions);
    void set_output(ino_t pipe);
    void clear();

   private:
    friend OrphanGuard;
    std::array<char, 16> deadline_;
    std::array<std::array<char, 8>, 5> sessions_;
    std::array<char, 24> output_;
  };

  /// `node_lock` may be negative, for none. `cgroup` is a `Cgroup::folder`.
  OrphanGuard(int node_lock, std::filesystem::path cgroup)
      : node_lock_(node_lock), cgroup_(std::move(cgroup)) {}
  ~OrphanGuard();
  OrphanGuard(const OrphanGuard&) = delete;
  OrphanGuard& operator=(const OrphanGuard&) = delete;

  /// Starts the shell if it is not running. Throws std::system_error.
  Entry& reserve(bool watches_deadlines);
  void release(Entry& entry);
  /// Replaces the shell, if it is running.
  void restart();

  void set_deadline(Entry& entry, Deadline deadline);
  /// For every entry that is in use.
  void set_deadlines(std::span<const std::pair<Entry*, Deadline>> deadlines);

 private:
  struct Table {
    std::array<char, 16> first_deadline;  ///< A line of its own, so that the shell seldom reads the rest.
    std::array<Entry, capacity> entries;
  };

  void start();

  int node_lock_;
  std::filesystem::path cgroup_;
  FileDescriptor table_file_;  ///< Only as long as the entries that have been used.
  Mapped<Table> table_;
  std::vector<Entry*> free_;
  std::size_t used_ = 0;
  Deadline first_deadline_;
  bool watches_deadlines_ = false;
  FileDescriptor lifeline_;
  std::optional<CloseOnFork> close_on_fork_;
  pid_t shell_ = 0;
};

}  // namespace detent::engine
