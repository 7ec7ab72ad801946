// How fast and how punctually jobs are fired.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <fstream>
#include <latch>
#include <numeric>
#include <random>
#include <thread>

#include "bench.hpp"

namespace detent::bench {
namespace {

using namespace std::chrono_literals;

const Task probe{.name = "probe", .class_name = "probe", .concurrency = Task::unlimited};

double milliseconds_since(Instant instant) {
  return std::chrono::duration<double, std::milli>(Clock().wall() - instant).count();
}

void start_before(Scheduler& scheduler, Instant due) {
  scheduler.start();
  if (scheduler.now() >= due) throw Error("loading overran the first fire");
}

/// From the due time until the last outcome is durable.
double fires_per_second(const Job& job, const std::vector<Task>& tasks, const std::vector<Trigger>& triggers,
                        Instant due) {
  std::latch unfinished(std::ssize(triggers));
  std::atomic<bool> has_failed = false;
  std::deque<Scheduler> nodes;
  while (std::ssize(nodes) < job.nodes) {
    Scheduler& scheduler = nodes.emplace_back(job.database);
    scheduler.register_function("probe", [](JobContext&) {});
    scheduler.listen({.finished = [&](const Run& run) {
      if (run.status != RunStatus::succeeded) has_failed = true;
      unfinished.count_down();
    }});
  }
  nodes.front().add(triggers, tasks);
  for (Scheduler& scheduler : nodes) start_before(scheduler, due);
  unfinished.wait();
  if (has_failed) throw Error("a fire did not succeed");
  return static_cast<double>(triggers.size()) * 1000 / milliseconds_since(due);
}

std::vector<Trigger> hourly_from(std::int64_t count, Instant due) {
  return make_triggers(count, [&](std::int64_t, Trigger& trigger) {
    trigger.schedule = "every 1h";
    trigger.start = due;
  });
}

/// Start lateness in steps of 10 µs, so that a long run measures the scheduler's memory and not its own.
class Lateness {
 public:
  void add(Instant due) {
    const double late = milliseconds_since(due);
    if (late < 0) ++early_;
    ++counts_[std::min(static_cast<std::size_t>(std::max(late, 0.0) * 100), counts_.size() - 1)];
  }

  void report_all() const {
    const double total = std::accumulate(counts_.begin(), counts_.end(), 0.0,
                                         [](double sum, const auto& count) { return sum + count; });
    report("fires_done", total);
    report("early", early_);
    for (const auto& [name, share] : {std::pair("p50_ms", 0.5), {"p99_ms", 0.99}, {"max_ms", 1.0}}) {
      std::size_t step = 0;
      double seen = counts_[0];
      while (seen < share * total) seen += counts_[++step];
      report(name, static_cast<double>(step + 1) / 100);
    }
  }

 private:
  std::vector<std::atomic<int>> counts_ = std::vector<std::atomic<int>>(500'000);
  std::atomic<int> early_ = 0;
};

void write_timers(const std::string& path, std::int64_t count, std::string_view first_schedule) {
  {
    std::ofstream file(path + ".new");
    file
        << R"(<tasks><task name="idle" class="noop" concurrency="unlimited"/><task name="probe" class="probe"/>)"
        << R"(<timer><repeat-interval>5ms</repeat-interval><task-ref ref="probe"/></timer>)" << '\n';
    for (std::int64_t index = 0; index < count; ++index) {
      const std::string cron =
          fmt::format("{} {} {} 1 1 ? 2099", index % 60, index / 60 % 60, index / 3600 % 24);
      file << fmt::format(R"(<timer name="t{}"><cron>{}</cron><task-ref ref="idle"/></timer>)", index,
                          index == 0 ? first_schedule : cron)
           << '\n';
    }
    file << "</tasks>\n";
  }
  std::filesystem::rename(path + ".new", path);
}

}  // namespace

void burst(const Job& job) {
  const Instant due = after_loading(job, job.size);
  report("fires_per_s", fires_per_second(job, {probe}, hourly_from(job.size, due), due));
}

void burst_cron(const Job& job) {
  constexpr std::array zones{
      "America/New_York", "America/Chicago", "America/Denver",   "America/Los_Angeles", "America/Sao_Paulo",
      "America/Santiago", "Europe/London",   "Europe/Berlin",    "Europe/Helsinki",     "Europe/Moscow",
      "Africa/Cairo",     "Africa/Lagos",    "Asia/Dubai",       "Asia/Kolkata",        "Asia/Kathmandu",
      "Asia/Shanghai",    "Asia/Tokyo",      "Australia/Sydney", "Australia/Adelaide",  "Pacific/Auckland"};
  std::vector<Task> tasks(1000);
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    tasks[index] = {.name = fmt::format("task{}", index), .class_name = "probe"};
  }
  const Instant due = after_loading(job, job.size);
  const auto triggers = make_triggers(job.size, [&](std::int64_t number, Trigger& trigger) {
    const auto index = static_cast<std::size_t>(number);
    trigger.task = tasks[index % tasks.size()].name;
    trigger.zone = zones.at(index / 7 % zones.size());
    const std::chrono::hh_mm_ss local(std::chrono::floor<std::chrono::seconds>(
        (due.time_since_epoch() + Zone::named(trigger.zone).offset_at(due)) % 24h));
    trigger.schedule = fmt::format("{} {} {} * * ?", local.seconds().count(), local.minutes().count(),
                                   local.hours().count());
  });
  report("fires_per_s", fires_per_second(job, tasks, triggers, due));
}

void steady(const Job& job) {
  Lateness lateness;
  const Instant first = after_loading(job, job.size);
  const Instant end = first + std::chrono::seconds(job.seconds);
  Scheduler scheduler(job.database);
  scheduler.register_function("probe", [&](JobContext& context) {
    if (context.scheduled_time() < end) lateness.add(context.scheduled_time());
  });
  {
    std::vector<std::int64_t> places(static_cast<std::size_t>(job.size));
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, std::mt19937(1));
    scheduler.add(make_triggers(job.size,
                                [&](std::int64_t index, Trigger& trigger) {
                                  trigger.schedule = "every 1s";
                                  trigger.start = first + Duration(places[static_cast<std::size_t>(index)] *
                                                                   1000 / job.size);
                                }),
                  {&probe, 1});
  }
  start_before(scheduler, first);
  for (int fifth = 1; fifth <= 5; ++fifth) {
    std::this_thread::sleep_until(first + (end - first) * fifth / 5);
    std::error_code not_a_file;
    const auto bytes = std::filesystem::file_size(job.database, not_a_file);
    report(fmt::format("memory_mib_{}", fifth), memory_mib("VmRSS"));
    if (!not_a_file) report(fmt::format("file_mib_{}", fifth), static_cast<double>(bytes) / (1 << 20));
  }
  std::this_thread::sleep_for(250ms);
  scheduler.shutdown();
  report("fires_due", static_cast<double>(job.size * job.seconds));
  lateness.report_all();
}

void reload(const Job& job) {
  Lateness lateness;
  std::atomic<bool> is_measuring = false;
  std::latch reloaded(1);
  Scheduler scheduler(job.database, {.log = [&](LogLevel, std::string_view message) {
                        if (message.starts_with("reloaded")) reloaded.count_down();
                      }});
  scheduler.register_function("probe", [&](JobContext& context) {
    if (is_measuring) lateness.add(context.scheduled_time());
  });
  const std::string file = job.folder + "/tasks.xml";
  write_timers(file, job.size, "0 0 0 1 2 ? 2099");
  const Stopwatch loading;
  scheduler.watch(file);
  report("load_s", loading.seconds());
  scheduler.start();
  std::this_thread::sleep_for(2s);

  is_measuring = true;
  write_timers(file, job.size, "0 0 0 1 3 ? 2099");
  const Stopwatch reloading;
  reloaded.wait();
  report("reload_s", reloading.seconds());
  std::this_thread::sleep_for(500ms);
  scheduler.shutdown();
  lateness.report_all();
}

void commands(const Job& job) {
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::string command = "true";
  const std::array<char*, 4> arguments{shell.data(), option.data(), command.data(), nullptr};
  const Stopwatch spawning;
  for (std::int64_t index = 0; index < job.size; ++index) {
    pid_t child = 0;
    if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0)
      throw Error("posix_spawn failed");
    waitpid(child, nullptr, 0);
  }
  report("bare_per_s", static_cast<double>(job.size) / spawning.seconds());

  const Instant due = after_loading(job, job.size);
  const Task task{.name = "probe", .command = command, .concurrency = Task::unlimited};
  report("fires_per_s", fires_per_second(job, {task}, hourly_from(job.size, due), due));
}

}  // namespace detent::bench
