#include "cgroup.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

namespace detent::engine {

Cgroup::Cgroup() {
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::")) continue;
    // The second is its place where cgroup v1 is mounted too.
    for (const char* mount : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
      const std::filesystem::path own = mount + line.substr(3);
      if (access((own / "cgroup.controllers").c_str(), F_OK) == 0)
        folder_ = own / fmt::format("detent-{:08x}", std::random_device()());
    }
  }
}

bool Cgroup::kill(pid_t pid) {
  if (!exists_) exists_ = !folder_.empty() && mkdir(folder_.c_str(), 0755) == 0;
  if (!exists_) return false;
  std::ofstream killer(folder_ / "cgroup.kill");
  return killer && std::ofstream(folder_ / "cgroup.procs") << pid << std::flush && killer << 1 << std::flush;
}

bool Cgroup::remove() {
  if (exists_) exists_ = rmdir(folder_.c_str()) != 0 && errno == EBUSY;
  return !exists_;
}

}  // namespace detent::engine
