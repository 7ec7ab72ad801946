#pragma once

#include <sys/types.h>

#include <filesystem>

namespace detent::engine {

/// A cgroup beneath this process's own, by which to kill what it may not signal, such as what `sudo` runs.
/// Processes enter it only to be killed: starting in one would cost each command time, and take in daemons.
/// It exists only while they die. Not thread-safe, but for `folder`.
class Cgroup {
 public:
  Cgroup();
  ~Cgroup() { remove(); }
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;

  /// Empty if there is no cgroup v2.
  const std::filesystem::path& folder() const { return folder_; }
  /// Returns false unless this process may write to its own cgroup, on Linux 5.14 or later.
  bool kill(pid_t pid);
  /// Returns false while a process is still in it.
  bool remove();

 private:
  std::filesystem::path folder_;
  bool exists_ = false;
};

}  // namespace detent::engine
