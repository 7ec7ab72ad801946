// Preloaded, this puts a program's wall clock five minutes ahead: always, or while the file that
// $CLOCK_AHEAD_IF names exists.

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const char* condition = std::getenv("CLOCK_AHEAD_IF");
  const int error = errno;
  if (result == 0 && clock == CLOCK_REALTIME && (condition == nullptr || access(condition, F_OK) == 0))
    time->tv_sec += 300;
  errno = error;
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int gettimeofday(timeval* time, void* /*zone*/) {
  timespec now{};
  const int result = clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return result;
}
