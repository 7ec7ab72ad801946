// Runs one workload on default settings, and prints its figures as one JSON line. compare.py runs them all.

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <detent/text.hpp>
#ifdef DETENT_POSTGRES
#include <detent/postgres.hpp>
#endif

#include <filesystem>
#include <fstream>
#include <thread>

#include "bench.hpp"

namespace {

std::vector<std::string> figures;
detent::Duration sync_delay{};

}  // namespace

/// Takes the place of the C library's, which SQLite calls, so that a slow disk can be measured on a fast one.
extern "C" int fdatasync(int file) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  std::this_thread::sleep_for(sync_delay);
  return static_cast<int>(syscall(SYS_fdatasync, file));
}

namespace detent::bench {

void report(std::string_view name, double value) {
  figures.push_back(fmt::format(R"("{}": {:.3f})", name, value));
}

double memory_mib(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size() + 1)) / 1024;
  }
  throw Error(fmt::format("there is no {} in /proc/self/status", field));
}

std::vector<Trigger> make_triggers(std::int64_t count,
                                   const std::function<void(std::int64_t, Trigger&)>& shape) {
  std::vector<Trigger> triggers;
  triggers.reserve(static_cast<std::size_t>(count));
  for (std::int64_t index = 0; index < count; ++index) {
    shape(index, triggers.emplace_back(Trigger{.name = fmt::format("t{}", index), .task = "probe"}));
  }
  return triggers;
}

Instant after_loading(const Job& job, std::int64_t count) {
  const std::chrono::microseconds each(job.database.contains("://") ? 90 : 25);
  return std::chrono::ceil<std::chrono::seconds>(Clock().now() + std::chrono::milliseconds(500) +
                                                 count * each);
}

}  // namespace detent::bench

int main(int count, char** arguments) {
  using namespace detent;
  using namespace detent::bench;
#ifdef DETENT_POSTGRES
  enable_postgres();
#endif
  const std::map<std::string_view, void (*)(const bench::Job&)> workloads{
      {"burst", burst},       {"burst-cron", burst_cron}, {"steady", steady},        {"reload", reload},
      {"commands", commands}, {"adds", single_adds},      {"batch-add", batch_add},  {"restart", restart},
      {"cron", cron_times},   {"sync", disk_sync},        {"raw-sqlite", raw_sqlite}};
  const std::vector<std::string_view> words(arguments + 1, arguments + count);
  if (words.size() < 2 || words.size() % 2 != 0 || !workloads.contains(words[0]) ||
      to_integer(words[1]) < 1) {
    fmt::print(stderr,
               "usage: detent_bench WORKLOAD SIZE [--db FILE|URL] [--nodes N] [--seconds N] [--sync-delay "
               "2ms]\nworkloads:");
    for (const auto& [name, unused] : workloads) fmt::print(stderr, " {}", name);
    fmt::print(stderr, "\n");
    return 2;
  }

  bench::Job job{.folder = std::filesystem::temp_directory_path() / fmt::format("detent-bench-{}", getpid()),
                 .size = to_integer(words[1]).value_or(0)};
  job.database = job.folder + "/tasks.db";
  int status = 0;
  try {
    for (std::size_t index = 2; index < words.size(); index += 2) {
      const std::string_view value = words[index + 1];
      if (words[index] == "--db") {
        job.database = value;
      } else if (words[index] == "--seconds") {
        job.seconds = static_cast<int>(to_integer(value).value_or(job.seconds));
      } else if (words[index] == "--nodes") {
        job.nodes = static_cast<int>(std::max<std::int64_t>(to_integer(value).value_or(1), 1));
      } else if (words[index] == "--sync-delay") {
        sync_delay = parse_duration(value);
      } else {
        throw InvalidInput(fmt::format("there is no option {}", words[index]));
      }
    }
    std::filesystem::create_directory(job.folder);
    workloads.at(words[0])(job);
    fmt::print("{{{}}}\n", fmt::join(figures, ", "));
  } catch (const std::exception& error) {
    fmt::print(stderr, "detent_bench: {}\n", error.what());
    status = 1;
  }
  std::filesystem::remove_all(job.folder);
  return status;
}
