#include "file_watcher.hpp"

#include <detent/tasks_file.hpp>

#include <utility>

#include "base/timed_wait.hpp"
#include "threads.hpp"

namespace detent::engine {

using namespace std::chrono_literals;

void FileWatcher::watch(const std::filesystem::path& file, std::string version) {
  const std::scoped_lock lock(mutex_);
  versions_[file] = std::move(version);
}

void FileWatcher::forget_versions() {
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [file, version] : versions_) version.clear();
  }
  wake();
}

void FileWatcher::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

void FileWatcher::look() {
  const std::scoped_lock looking(looking_);
  std::unique_lock lock(mutex_);
  const auto known = versions_;
  lock.unlock();
  for (const auto& [file, old_version] : known) {
    const std::string version = file_version(file);
    if (version == old_version) continue;
    // An editor is given a moment to finish saving.
    std::this_thread::sleep_for(50ms);
    if (file_version(file) != version) continue;
    watch(file, version);
    if (!on_change_(file)) watch(file, "");
  }
}

void FileWatcher::start() {
  thread_ = named_thread("detent-watcher", [this](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { wake(); });
    while (!stop.stop_requested()) {
      look();
      std::unique_lock lock(mutex_);
      wait_for(woken_, lock, 250ms, [&] { return std::exchange(is_woken_, false); });
    }
  });
}

}  // namespace detent::engine
