#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

namespace detent::engine {

/// Notices when files change, however they are replaced: in place, by rename or by a swap of links. It looks
/// at them a few times a second, which works on every file system. Thread-safe.
class FileWatcher {
 public:
  /// `on_change` is never called twice at once. It returns false to be called again at the next look.
  explicit FileWatcher(std::function<bool(const std::filesystem::path&)> on_change)
      : on_change_(std::move(on_change)) {}

  /// `version` is the `file_version` that has been dealt with.
  void watch(const std::filesystem::path& file, std::string version);
  /// Has every file count as changed.
  void forget_versions();
  void look();

  /// Looks on a thread of its own from now on.
  void start();
  void stop() { thread_ = {}; }

 private:
  void wake();

  std::function<bool(const std::filesystem::path&)> on_change_;
  std::mutex looking_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::map<std::filesystem::path, std::string> versions_;
  bool is_woken_ = false;
  std::jthread thread_;
};

}  // namespace detent::engine
