#include "disk.hpp"

namespace detent::test {

/// Lies behind the real file's own data. The file's methods are swapped for `methods`.
struct Disk::File {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  const Disk* disk;
  const char* path;

  static const File& of(const sqlite3_file* file) { return *reinterpret_cast<const File*>(file->pMethods); }
  int ask(Operation operation) const { return disk->hook_ ? disk->hook_(operation, path) : SQLITE_OK; }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const int code = of(file).ask(Operation::write);
    return code != SQLITE_OK ? code : of(file).real->xWrite(file, bytes, size, offset);
  }
  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    const int code = of(file).ask(Operation::write);
    return code != SQLITE_OK ? code : of(file).real->xTruncate(file, size);
  }
  // Whether a sync reaches the platter is the hook's business, so the real one would only cost time.
  static int sync(sqlite3_file* file, int /*flags*/) { return of(file).ask(Operation::sync); }
  static int lock(sqlite3_file* file, int first, int count, int flags) {
    constexpr int writer_lock = 0;
    if (first == writer_lock && flags == (SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE))
      of(file).ask(Operation::unlock);
    return of(file).real->xShmLock(file, first, count, flags);
  }
};

Disk::Disk(Hook hook)
    : hook_(std::move(hook)),
      before_(sqlite3_vfs_find(nullptr)),
      real_(sqlite3_vfs_find("unix")),
      vfs_(*real_) {
  vfs_.zName = "under-test";
  vfs_.pAppData = this;
  vfs_.szOsFile += static_cast<int>(sizeof(File));
  vfs_.xOpen = open;
  sqlite3_vfs_register(&vfs_, 1);
}

Disk::~Disk() {
  sqlite3_vfs_unregister(&vfs_);
  sqlite3_vfs_register(before_, 1);
}

int Disk::open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted) {
  const auto* disk = static_cast<const Disk*>(vfs->pAppData);
  const int code = disk->real_->xOpen(disk->real_, path, file, flags, granted);
  if (code != SQLITE_OK || path == nullptr) return code;
  auto* extra = new (reinterpret_cast<char*>(file) + disk->real_->szOsFile)
      File{*file->pMethods, file->pMethods, disk, path};
  extra->methods.xWrite = File::write;
  extra->methods.xTruncate = File::truncate;
  extra->methods.xSync = File::sync;
  extra->methods.xShmLock = File::lock;
  file->pMethods = &extra->methods;
  return code;
}

}  // namespace detent::test
