#include <doctest/doctest.h>
#include <fmt/format.h>
#include <detent/scheduler.hpp>

#include <algorithm>
#include <set>

#include "disk.hpp"
#include "reboot.hpp"
#include "support/scratch.hpp"

namespace detent::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// A short life of a store, from its creation on, and what its user was told and saw in it.
class Life {
 public:
  /// Stops at the first StoreError, or else `goes_on` as a program that tries again would.
  void live(const std::string& database, const std::function<bool()>& goes_on) {
    std::optional<Scheduler> scheduler;
    const std::vector<std::function<void()>> steps{
        [&] { open(scheduler, database); },
        [&] { scheduler->add(Task{.name = "note", .class_name = "note"}); },
        [&] { add(*scheduler, "steady", "every 10s"); },
        [&] { scheduler->run_due(); },
        [&] { add(*scheduler, "once", "in 15s"); },
        [&] { add(*scheduler, "idle", "in 1d"); },
        [&] { scheduler->run_for(10s); },
        [&] {
          scheduler->pause("idle");
          told_.is_paused = true;
        },
        [&] { told_.fired.push_back(scheduler->fire(Target::task("note"))); },
        [&] { scheduler->run_for(10s); },
    };
    for (const auto& step : steps) {
      try {
        step();
      } catch (const StoreError&) {
        if (!goes_on()) return;
        step();
      }
    }
  }

  /// Forgets whatever happens from now until `carry_on`, as a machine without power does.
  void freeze() { frozen_ = told_; }

  /// Starts on what is left, lets time pass, and checks the promises. Returns how many runs were interrupted.
  std::int64_t carry_on(const std::string& database) {
    if (frozen_) told_ = *frozen_;
    const Disk sound;
    std::optional<Scheduler> scheduler;
    open(scheduler, database);
    for (const std::string& name : told_.added) CHECK_NOTHROW(scheduler->trigger(name));
    if (told_.is_paused) CHECK(scheduler->trigger("idle").state == TriggerState::paused);
    scheduler->add(Task{.name = "note", .class_name = "note"});
    add(*scheduler, "steady", "every 10s");
    scheduler->run_for(20s);
    CHECK(scheduler->status().store_error == "");

    std::multiset<std::pair<std::string, Instant>> recorded;
    std::int64_t interrupted = 0;
    for (const Run& run : scheduler->runs()) {
      recorded.emplace(run.trigger, run.scheduled_time);
      const auto starts = told_.started.count({run.trigger, run.scheduled_time});
      interrupted += run.status == RunStatus::interrupted ? 1 : 0;
      CHECK((run.status == RunStatus::interrupted ? starts <= 1 : starts == 1));
      CHECK((run.status == RunStatus::succeeded || run.status == RunStatus::interrupted));
    }
    CHECK(std::ranges::includes(recorded, told_.started));
    for (const RunId run : told_.fired) CHECK(scheduler->runs({.id = run}).size() == 1);
    for (const RunId run : told_.finished)
      CHECK(scheduler->runs({.id = run}).at(0).status == RunStatus::succeeded);
    for (Instant time = scheduler->trigger("steady").anchor; time <= clock_->now(); time += 10s)
      CHECK(recorded.count({"steady", time}) == 1);
    return interrupted;
  }

 private:
  struct Told {
    std::set<std::string> added;
    bool is_paused = false;
    std::vector<RunId> fired;
    std::vector<RunId> finished;
    std::multiset<std::pair<std::string, Instant>> started;
  };

  void open(std::optional<Scheduler>& scheduler, const std::string& database) {
    scheduler.emplace(database, Options{.threads = 1, .clock = clock_});
    scheduler->register_function(
        "note", [this](JobContext& run) { told_.started.emplace(run.trigger(), run.scheduled_time()); });
    scheduler->listen({.finished = [this](const Run& run) {
      if (run.status == RunStatus::succeeded) told_.finished.push_back(run.id);
    }});
  }
  void add(Scheduler& scheduler, const std::string& name, const std::string& schedule) {
    scheduler.add(Trigger{.name = name, .task = "note", .schedule = schedule, .zone = "UTC"});
    told_.added.insert(name);
  }

  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>("2027-03-01T12:00:00Z");
  Told told_;
  std::optional<Told> frozen_;
};

/// Calls `trial` with each number from 0, until it says that the life was over before that operation.
int at_each_operation(const std::function<bool(int)>& trial) {
  for (int operation = 0;; ++operation) {
    CAPTURE(operation);
    if (!trial(operation)) return operation;
  }
}

TEST_CASE("a power cut at any sync loses nothing that was acknowledged") {
  // The disk changes only at a sync, so a cut just before one and just after it stand for all the others.
  enum class Unsynced { lost, torn, kept } unsynced{};
  SUBCASE("what was not synced is lost") { unsynced = Unsynced::lost; }
  SUBCASE("half of it reached the disk") { unsynced = Unsynced::torn; }
  SUBCASE("all of it did") { unsynced = Unsynced::kept; }

  std::int64_t interrupted = 0;
  const int syncs = at_each_operation([&](int countdown) {
    const Scratch memory;
    const Scratch platter;
    Life life;
    {
      const Disk disk([&](Disk::Operation operation, const fs::path& path) {
        if (countdown < 0) return SQLITE_IOERR;
        if (operation != Disk::Operation::sync) return SQLITE_OK;
        const std::string name = path.filename();
        const std::string old = platter.read(name);
        std::string bytes = read_file(path);
        const bool is_cut = countdown-- == 0;
        if (is_cut && unsynced == Unsynced::lost) bytes = old;
        if (is_cut && unsynced == Unsynced::torn && name.ends_with("-wal") && bytes.size() > old.size())
          bytes.resize((old.size() + bytes.size()) / 2);
        platter.write(name, bytes);
        if (!fs::exists(memory / "tasks.db-journal")) fs::remove(platter / "tasks.db-journal");
        if (!is_cut) return SQLITE_OK;
        life.freeze();
        for (const auto& file : fs::directory_iterator(memory.path())) {
          if (file.path().string().contains("-node-")) fs::copy(file, platter.path());
        }
        return SQLITE_IOERR;
      });
      life.live(memory / "tasks.db", [] { return false; });
    }
    age_journals(platter.path(), unsynced == Unsynced::torn);
    interrupted += life.carry_on(platter / "tasks.db");
    return countdown < 0;
  });
  CHECK(syncs > 15);
  CHECK(interrupted > 0);
}

TEST_CASE("scheduling resumes unaided after any write or sync fails") {
  int code = SQLITE_OK;
  bool is_lasting = false;
  SUBCASE("one I/O error") { code = SQLITE_IOERR; }
  SUBCASE("a disk that stays full until somebody is told") {
    code = SQLITE_FULL;
    is_lasting = true;
  }

  int errors_seen = 0;
  const int operations = at_each_operation([&](int countdown) {
    const Scratch scratch;
    Life life;
    bool is_failing = false;
    {
      const Disk disk([&](Disk::Operation operation, const std::string&) {
        if (operation == Disk::Operation::unlock) return SQLITE_OK;
        is_failing = countdown-- == 0 || (is_failing && is_lasting);
        return is_failing ? code : SQLITE_OK;
      });
      life.live(scratch / "tasks.db", [&] {
        ++errors_seen;
        is_failing = false;
        return true;
      });
    }
    CHECK(life.carry_on(scratch / "tasks.db") == 0);
    return countdown < 0;
  });
  CHECK(operations > 100);
  CHECK(errors_seen > operations / 2);
}

}  // namespace
}  // namespace detent::test
