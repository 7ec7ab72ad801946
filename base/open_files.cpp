#include <sys/resource.h>
#include <detent/open_files.hpp>

#include <algorithm>
#include <atomic>

namespace detent {
namespace {

std::atomic<rlim_t> limit_before_raising = RLIM_INFINITY;

rlimit open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

void raise_open_file_limit() {
  constexpr rlim_t enough = 65'536;
  rlimit limit = open_file_limit();
  limit_before_raising = std::min(limit_before_raising.load(), limit.rlim_cur);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, enough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

OpenFileShares open_file_shares() {
  // A call holds three while its host is looked up. A command holds two, and may have taken the place of a
  // call whose connection is kept open.
  constexpr rlim_t for_each_job = 3;
  const rlim_t limit = open_file_limit().rlim_cur;
  const rlim_t clients = std::clamp<rlim_t>(limit / 8, 1, 1024);
  const rlim_t kept_back = std::max<rlim_t>(limit / 8, 64);
  const rlim_t for_jobs = limit - std::min(limit, clients + kept_back);
  return {.jobs = std::clamp<rlim_t>(for_jobs / for_each_job, 1, 10'000),
          .clients = clients,
          .command_limit = std::min(limit, limit_before_raising.load())};
}

}  // namespace detent
