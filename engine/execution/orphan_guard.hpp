#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "base/file_descriptor.hpp"

namespace detent::engine {

/// Kills the commands of a scheduler that has died, even of kill -9. It is a small shell that waits for a
/// pipe from this process to close, and then reads a shared table of commands. It holds the node's lock until
/// their processes are gone, so nobody starts the tasks again meanwhile. Not thread-safe.
class OrphanGuard {
 public:
  static constexpr std::size_t capacity = 10'000;

  /// One command, as words for the shell. It is used apart from the guard, and allocates nothing.
  class Entry {
   public:
    /// Past the first few, the guard has to find them by their parents.
    void set_sessions(std::span<const pid_t> sessions);
    void set_output(ino_t pipe);
    void clear();

   private:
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
  Entry& reserve();
  void release(Entry& entry);

 private:
  using Table = std::array<Entry, capacity>;

  void start();

  int node_lock_;
  std::filesystem::path cgroup_;
  FileDescriptor table_file_;  ///< Only as long as the entries that have been used.
  Mapped<Table> table_;
  std::vector<Entry*> free_;
  std::size_t used_ = 0;
  FileDescriptor lifeline_;
  pid_t shell_ = 0;
};

}  // namespace detent::engine
