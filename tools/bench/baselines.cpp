// The parts that a fire is made of: a cron time, a sync, and SQLite's own writes.

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <array>

#include "bench.hpp"

namespace detent::bench {

/// The same expressions and instants as the Quartz benchmark.
void cron_times(const Job& job) {
  std::vector<Schedule> mix;
  for (const char* text : {"0 * * * * ?", "0 0/5 * * * ?", "0 0 * * * ?", "0 30 2 * * ?",
                           "0 0/15 9-17 ? * MON-FRI", "0 0 0 1 * ?", "0 0 18 L * ?", "0 0 10 ? * 6#3"}) {
    mix.push_back(Schedule::parse(text));
  }
  const Instant base = parse_instant("2027-01-01", Zone::utc());
  for (const auto& [name, zone] :
       {std::pair("new_york_ns", Zone::named("America/New_York")), {"utc_ns", Zone::utc()}}) {
    const Stopwatch computing;
    for (std::int64_t index = 0; index < job.size; ++index) {
      const Timeline timeline{mix[static_cast<std::size_t>(index) % mix.size()], zone, base};
      if (!timeline.next_after(base + Duration(index % 4099 * 7'693'000)))
        throw Error("a cron time is missing");
    }
    report(name, computing.seconds() * 1e9 / static_cast<double>(job.size));
  }
}

void disk_sync(const Job& job) {
  const int file = open((job.folder + "/sync").c_str(), O_CREAT | O_WRONLY, 0600);
  const std::array<char, 4096> page{};
  const Stopwatch syncing;
  for (std::int64_t index = 0; index < job.size; ++index) {
    if (pwrite(file, page.data(), page.size(), 0) < 0 || fdatasync(file) != 0)
      throw Error("cannot write and sync");
  }
  report("sync_ms", syncing.seconds() * 1000 / static_cast<double>(job.size));
  close(file);
}

/// The least that a durable fire writes, a statement a row and with no scheduler: advance a trigger, insert a
/// run, and in the next commit give the run its outcome.
void raw_sqlite(const Job& job) {
  constexpr std::int64_t batch = 4096;
  sqlite3* opened = nullptr;
  sqlite3_open(job.database.c_str(), &opened);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> db(opened, sqlite3_close_v2);
  const auto run = [&](const std::string& sql) {
    if (sqlite3_exec(opened, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      throw Error(sqlite3_errmsg(opened));
  };
  const auto for_rows = [&](const char* sql, std::int64_t first) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(opened, sql, -1, &statement, nullptr);
    for (std::int64_t id = std::max<std::int64_t>(first, 0); id < std::min(first + batch, job.size); ++id) {
      sqlite3_bind_int64(statement, 1, id);
      sqlite3_step(statement);
      sqlite3_reset(statement);
    }
    if (sqlite3_finalize(statement) != SQLITE_OK) throw Error(sqlite3_errmsg(opened));
  };
  run(fmt::format(R"(PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;
    CREATE TABLE triggers (id INTEGER PRIMARY KEY, next, prev, count);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, trigger_id, scheduled, started, finished, status);
    WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {})
    INSERT INTO triggers SELECT i, 1800000000000, NULL, 0 FROM n;)",
                  job.size));
  const Stopwatch writing;
  for (std::int64_t first = 0; first < job.size + batch; first += batch) {
    run("BEGIN");
    for_rows("UPDATE runs SET started = scheduled, finished = scheduled, status = 'succeeded' WHERE id = ?1",
             first - batch);
    for_rows("UPDATE triggers SET prev = next, next = next + 3600000, count = count + 1 WHERE id = ?1",
             first);
    for_rows("INSERT INTO runs VALUES (?1, ?1, 1800000000000, NULL, NULL, 'queued')", first);
    run("COMMIT");
  }
  report("fires_per_s", static_cast<double>(job.size) / writing.seconds());
}

}  // namespace detent::bench
