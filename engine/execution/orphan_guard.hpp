#pragma once

#include <array>
#include <vector>

#include "base/file_descriptor.hpp"

namespace detent::engine {

/// Kills the commands of a scheduler that has died, even of kill -9. It is a small shell that waits for a
/// pipe from this process to close, and then reads a shared table of session ids. It holds the node's lock
/// until it has done, so nobody starts the tasks again while their processes live. Not thread-safe.
class OrphanGuard {
 public:
  static constexpr std::size_t capacity = 10'000;

  /// `node_lock` may be negative, for none.
  explicit OrphanGuard(int node_lock) : node_lock_(node_lock) {}
  ~OrphanGuard();
  OrphanGuard(const OrphanGuard&) = delete;
  OrphanGuard& operator=(const OrphanGuard&) = delete;

  /// A place for `Spawn::pid_text`. Starts the shell if it is not running.
  char* reserve();
  void release(char* place);

 private:
  static constexpr std::size_t width = 8;
  using Table = std::array<char, capacity * width>;

  void start();

  int node_lock_;
  FileDescriptor table_file_;
  Mapped<Table> table_;
  std::vector<char*> free_;
  std::size_t used_ = 0;
  FileDescriptor lifeline_;
  pid_t shell_ = 0;
};

}  // namespace detent::engine
