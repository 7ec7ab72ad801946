#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

namespace detent {

/// Returns `result`, or throws for errno if it is negative.
template <class Number>
Number checked(Number result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Pipe {
  FileDescriptor reader;
  FileDescriptor writer;
};

inline Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

template <class T>
struct Unmap {
  void operator()(T* mapped) const { munmap(mapped, sizeof(T)); }
};
template <class T>
using Mapped = std::unique_ptr<T, Unmap<T>>;

/// The start of a file as a `T`, or a zeroed `T` if there is no file.
template <class T>
Mapped<T> map_file(const FileDescriptor& file, int protection = PROT_READ | PROT_WRITE) {
  void* address =
      mmap(nullptr, sizeof(T), protection, file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file.get(), 0);
  checked(address == MAP_FAILED ? -1 : 0, "mmap");  // NOLINT(performance-no-int-to-ptr)
  return Mapped<T>(static_cast<T*>(address));
}

}  // namespace detent
