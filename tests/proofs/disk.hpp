#pragma once

#include <sqlite3.h>

#include <functional>
#include <string>

namespace detent::test {

/// While it lives, every SQLite connection that this process opens goes through it to the real disk.
/// Those connections must be closed before it goes.
class Disk {
 public:
  enum class Operation {
    write,
    sync,
    unlock,  ///< A writer lets go of the store, so what it committed is visible. It cannot fail.
  };
  /// Called before each operation, with the file's path. Any answer but SQLITE_OK fails it.
  using Hook = std::function<int(Operation operation, const std::string& path)>;

  /// With no hook it is a disk that never fails, and is quicker than the real one for never syncing.
  explicit Disk(Hook hook = {});
  ~Disk();
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;

 private:
  struct File;
  static int open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted);

  Hook hook_;
  sqlite3_vfs* before_;
  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
};

}  // namespace detent::test
