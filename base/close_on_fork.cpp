#include "close_on_fork.hpp"

#include <pthread.h>

#include <mutex>
#include <set>

#include "file_descriptor.hpp"

namespace detent {
namespace {

struct Registry {
  std::mutex mutex;
  std::multiset<int> descriptors;
};

// Never destroyed, since a static scheduler may outlive it.
Registry& registry() {
  static Registry* const one = [] {
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                   [] {
                     const FileDescriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
                     for (const int descriptor : registry().descriptors)
                       dup3(nothing.get(), descriptor, O_CLOEXEC);
                     registry().mutex.unlock();
                   });
    return new Registry;
  }();
  return *one;
}

}  // namespace

CloseOnFork::CloseOnFork(int descriptor) : descriptor_(descriptor) {
  const std::scoped_lock lock(registry().mutex);
  registry().descriptors.insert(descriptor_);
}

CloseOnFork::~CloseOnFork() {
  const std::scoped_lock lock(registry().mutex);
  registry().descriptors.extract(descriptor_);
}

}  // namespace detent
