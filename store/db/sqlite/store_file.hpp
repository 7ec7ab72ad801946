#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace detent::store {

/// Tells a file from another that has taken its place.
using FileId = std::pair<dev_t, ino_t>;
/// Nothing if there is no such file.
std::optional<FileId> file_at(const std::string& path);

/// The file of a SQLite store, as it was found.
struct StoreFile {
  /// Throws StoreError if it cannot be opened, or if it has a second path that SQLite would take for another
  /// database.
  static StoreFile find(const std::string& path, bool create);

  /// Absolute, so that the program may change its folder, and canonical, so that all nodes find the same
  /// journals.
  std::string path;
  std::optional<FileId> id;  ///< Nothing for a database that is private to its connection.
  /// When any of its connections last found it in its place.
  std::shared_ptr<std::atomic<std::chrono::steady_clock::time_point>> last_in_place =
      std::make_shared<std::atomic<std::chrono::steady_clock::time_point>>();
};

}  // namespace detent::store
