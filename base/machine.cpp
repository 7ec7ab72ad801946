#include "machine.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <pwd.h>
#include <unistd.h>
#include <detent/text.hpp>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <memory>

#include "boot_clock.hpp"

namespace detent {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::uint64_t boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? 0 : stable_hash(id);
}

std::string process_place() {
  // Machines that are cloned share an id, and containers may have none.
  std::string id;
  std::ifstream("/etc/machine-id") >> id;
  std::error_code unknown;
  return fmt::format("{:x} {:x} {}", id.empty() ? 0 : stable_hash(id + host_name()), boot_id(),
                     std::filesystem::read_symlink("/proc/self/ns/pid", unknown).native());
}

bool has_ended(std::string_view place, pid_t pid, std::chrono::milliseconds ago) {
  const std::string here = process_place();
  const auto ours = split(here, " ");
  const auto theirs = split(place, " ");
  if (theirs.size() != 3 || theirs[1] == "0" || theirs[2].empty()) return false;
  if (theirs[1] == ours[1]) return theirs[2] == ours.back() && kill(pid, 0) != 0 && errno == ESRCH;
  return theirs[0] != "0" && theirs[0] == ours[0] && BootClock::now().time_since_epoch() < ago;
}

bool is_running_here(std::string_view place, pid_t pid) {
  return place == process_place() && (kill(pid, 0) == 0 || errno == EPERM);
}

std::set<std::string, std::less<>> local_hosts() {
  const std::string name = lower(host_name());
  std::set<std::string, std::less<>> hosts{name, name.substr(0, name.find('.'))};
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return hosts;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> interfaces(first, freeifaddrs);
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    std::array<char, NI_MAXHOST> address{};
    if (one->ifa_addr != nullptr && getnameinfo(one->ifa_addr, sizeof(sockaddr_in6), address.data(),
                                                address.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      hosts.emplace(address.data());
    }
  }
  return hosts;
}

std::optional<User> find_user(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16 << 10);
  if (name.empty()) {
    getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  } else {
    getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  }
  if (found == nullptr) return std::nullopt;
  return User{entry.pw_name, entry.pw_dir, entry.pw_uid, entry.pw_gid};
}

}  // namespace detent
