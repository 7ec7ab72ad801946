#include "store_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <detent/error.hpp>

#include <cstring>
#include <filesystem>

#include "base/file_descriptor.hpp"

namespace detent::store {

std::optional<FileId> file_at(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

StoreFile StoreFile::find(const std::string& path, bool create) {
  const auto refuse = [&](std::string_view cause) { throw StoreError(fmt::format("{}: {}", path, cause)); };
  if (create) {
    // Owner-only, since whoever can write to it can run commands. SQLite's side files get the same mode.
    const FileDescriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    if (!file && errno != EEXIST) refuse(fmt::format("cannot create the database: {}", std::strerror(errno)));
  }
  struct statx status{};
  if (access(path.c_str(), R_OK) != 0 ||
      statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE | STATX_NLINK, &status) != 0)
    refuse(fmt::format("cannot open the database: {}", std::strerror(errno)));

  // SQLite keeps its latest commits and its locks in files beside the path that it was given.
  if (S_ISREG(status.stx_mode) && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    refuse(
        "the file is mounted by itself, apart from the -wal file that holds its latest commits; mount its "
        "folder instead");
  }
  if (S_ISREG(status.stx_mode) && status.stx_nlink > 1) {
    refuse(
        "the file has another hard link, through which its jobs would run a second time; remove that link, "
        "or make it a symbolic one");
  }
  return {std::filesystem::canonical(path), file_at(path)};
}

}  // namespace detent::store
