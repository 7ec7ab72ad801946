#include "file_lock.hpp"

namespace detent {

using LockRange = struct flock;

void lock_file(const FileDescriptor& file, const std::filesystem::path& path) {
  LockRange whole{.l_type = F_WRLCK};
  checked(fcntl(file.get(), F_OFD_SETLK, &whole), path);
}

FileLock probe_lock(const std::filesystem::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  // Any other failure, such as too many open files, is no reason to think the lock free.
  if (!file) return errno == ENOENT ? FileLock::no_file : FileLock::held;
  LockRange whole{.l_type = F_RDLCK};
  return fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type == F_UNLCK ? FileLock::free
                                                                                : FileLock::held;
}

}  // namespace detent
