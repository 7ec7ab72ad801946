#pragma once

#include <detent/scheduler.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace detent::bench {

struct Job {
  std::string database;  ///< A new file, or the URL of an empty store.
  std::string folder;    ///< For other files.
  std::int64_t size = 0;
  int seconds = 10;
  int nodes = 1;  ///< How many schedulers share a burst.
};

/// Adds a figure to the JSON line that the program prints.
void report(std::string_view name, double value);

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A field of /proc/self/status, such as VmRSS.
double memory_mib(std::string_view field);

/// `count` triggers of the task `probe`, named t0, t1 and so on, as `shape` finishes them.
std::vector<Trigger> make_triggers(std::int64_t count,
                                   const std::function<void(std::int64_t, Trigger&)>& shape);

/// A whole second by which `count` triggers will have been added and the scheduler started.
Instant after_loading(const Job& job, std::int64_t count);

void burst(const Job& job);
void burst_cron(const Job& job);
void steady(const Job& job);
void reload(const Job& job);
void commands(const Job& job);
void single_adds(const Job& job);
void batch_add(const Job& job);
void restart(const Job& job);
void cron_times(const Job& job);
void disk_sync(const Job& job);
void raw_sqlite(const Job& job);

}  // namespace detent::bench
