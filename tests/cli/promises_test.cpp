// Kills the real program at random moments under load, then compares what jobs did with what the store says.
// DETENT_KILLS sets how often, and DETENT_SEED picks other moments.

#include "cli/site.hpp"

#include <algorithm>
#include <random>

namespace detent::test {
namespace {

using Attempt = std::pair<RunId, int>;

constexpr int pool_threads = 4;
constexpr int crowd_size = 30;

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoi(text) : otherwise;
}

/// Every job appends a line to `marks` as it starts, and another as it ends.
std::string workload() {
  const auto marking = [](std::string_view work) {
    return fmt::format("echo start {0} >> marks; {1}; echo end {0} >> marks",
                       "$DETENT_RUN_ID $DETENT_ATTEMPT", work);
  };
  std::string members = R"(
<task name="crowd" class="probe.Mark" concurrency="unlimited"><param name="sleep" value="2"/></task>
<task name="single" class="probe.Mark"><param name="sleep" value="10"/></task>
<timer><schedule>every 30ms</schedule><task-ref ref="single"/></timer>
<task name="recovering" class="probe.Mark" recover="true"><param name="sleep" value="40"/></task>
<timer misfire="skip"><schedule>every 100ms</schedule><task-ref ref="recovering"/></timer>
<task name="later" class="noop"/>
<timer><schedule>every 7d delay 1d</schedule><task-ref ref="later"/></timer>
)";
  for (int i = 0; i < crowd_size; ++i) {
    members += fmt::format(
        R"(<timer name="crowd-{}"><schedule>every 100ms</schedule><task-ref ref="crowd"/></timer>)", i);
  }
  // The lock is free only once every process of the run before has gone.
  return members + command_xml("quick", "every 50ms", marking("true")) +
         command_xml("slow", "every 70ms", marking("sleep 0.04")) +
         command_xml("endless", "every 100ms", marking("flock -n lock sleep 500 || touch overlapped"));
}

/// What the jobs themselves wrote: how often each attempt started, and ended.
struct Marks {
  explicit Marks(const std::string& text) {
    std::istringstream lines(text);
    Attempt attempt;
    for (std::string event; lines >> event >> attempt.first >> attempt.second;) {
      ++(event == "start" ? starts : ends)[attempt];
    }
  }
  std::map<Attempt, int> starts;
  std::map<Attempt, int> ends;
};

void check_jobs_against_records(const Marks& marks, const std::vector<Run>& runs) {
  std::size_t started_on_record = 0;
  std::map<Attempt, RunStatus> statuses;
  for (const Run& run : runs) statuses[{run.id, run.attempt}] = run.status;
  CHECK(statuses.size() == runs.size());
  for (const Run& run : runs) {
    INFO(run.trigger, ", run ", run.id, ", attempt ", run.attempt, ", ", std::string(to_string(run.status)),
         ": ", run.message);
    const Attempt attempt{run.id, run.attempt};
    const auto starts = marks.starts.find(attempt);
    const bool started = starts != marks.starts.end();
    if (started) {
      ++started_on_record;
      CHECK(starts->second == 1);
    }
    if (run.status == RunStatus::succeeded) {
      CHECK(marks.ends.contains(attempt));
    } else if (run.status != RunStatus::interrupted) {
      CHECK((run.status == RunStatus::skipped || run.status == RunStatus::queued));
      CHECK_FALSE(started);
    }
    if (run.started_time) CHECK((*run.started_time >= run.scheduled_time));
    if (run.attempt > 1) {
      CHECK(run.task == "recovering");
      CHECK((statuses[{run.id, run.attempt - 1}] == RunStatus::interrupted));
    }
  }
  CHECK(started_on_record == marks.starts.size());
}

/// From a trigger's first time to its stored next, each time has exactly one record.
void check_every_time_accounted_for(const TriggerInfo& info, const std::vector<Run>& all) {
  INFO(info.trigger.name);
  std::vector<Run> runs;
  std::ranges::copy_if(all, std::back_inserter(runs),
                       [&](const Run& run) { return run.trigger == info.trigger.name && run.attempt == 1; });
  std::ranges::sort(runs, {}, &Run::scheduled_time);
  const Duration interval = parse_duration(info.trigger.schedule.substr(std::size("every")));
  Instant due = info.anchor;
  std::int64_t fires = 0;
  for (const Run& run : runs) {
    INFO("run ", run.id);
    REQUIRE((run.scheduled_time - due).count() == 0);
    const bool skipped = run.status == RunStatus::skipped;
    if (skipped) CHECK_FALSE(run.rule.empty());
    due += interval * (skipped ? run.missed : 1);
    fires += skipped ? 0 : 1;
  }
  CHECK((info.next_fire_time == due));
  CHECK(info.fire_count == fires);
}

/// Hundreds of fires are claimed each second, but no more can be under way than there are threads and slots.
void check_only_started_runs_interrupted(const Marks& marks, const std::vector<Run>& runs, int stops) {
  std::map<std::string, int> interrupted;
  int unmarked = 0;
  for (const Run& run : runs) {
    if (run.status != RunStatus::interrupted) continue;
    ++interrupted[run.task];
    if (!marks.starts.contains({run.id, run.attempt})) ++unmarked;
  }
  CHECK(interrupted["endless"] > 0);
  CHECK(interrupted["crowd"] + interrupted["single"] + interrupted["recovering"] <= pool_threads * stops);
  for (const char* task : {"single", "recovering", "quick", "slow", "endless"})
    CHECK(interrupted[task] <= stops);
  // A job can be killed between its start and its first mark, but that is a small part of its life.
  CHECK(unmarked <= stops);
}

}  // namespace

TEST_CASE_FIXTURE(Site, "the promises hold through kill -9 at any moment") {
  const int kills = setting("DETENT_KILLS", 30);
  const int seed = setting("DETENT_SEED", 1);
  INFO("DETENT_SEED=", seed);
  std::mt19937 random(seed);
  const auto pause_up_to = [&](unsigned milliseconds) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (milliseconds * 1000)));
  };
  declare(workload());
  const Words options{"--plugin",    PROBE_PLUGIN, "--threads",          std::to_string(pool_threads),
                      "--grace",     "150ms",      "--short-delay",      "250ms",
                      "--keep-runs", "10000000",   "--shutdown-timeout", "300ms"};
  Words unwatched = program({"run"});
  unwatched.append_range(options);

  // One kill in four lands while the program starts: as it creates the store, loads the file or recovers.
  for (int life = 0; life < kills; ++life) {
    const bool early = life % 4 == 0;
    const auto scheduler = early ? std::make_unique<Process>(unwatched, launch) : start(options);
    pause_up_to(early ? 60 : 250);
    REQUIRE_MESSAGE(scheduler->stop(SIGKILL) == 128 + SIGKILL, scheduler->err());
  }

  // A last life, in which what had not started must run, and every task must fire again.
  const auto scheduler = start(options);
  const Control control = store();
  const Instant restarted = control.now();
  CHECK(eventually([&] {
    const auto waiting = control.runs({.statuses = {RunStatus::queued}, .until = restarted});
    return std::ranges::all_of(waiting, [](const Run& run) { return run.task == "endless"; });
  }));
  for (const char* task : {"crowd", "single", "recovering", "quick", "slow"}) {
    CHECK(eventually([&] {
      return !control
                  .runs({.target = task, .statuses = {RunStatus::succeeded}, .since = restarted, .limit = 1})
                  .empty();
    }));
  }
  await("endless", RunStatus::running);
  REQUIRE(scheduler->stop() == 0);

  const Marks marks(read("marks"));
  const auto runs = control.runs({.limit = 100'000'000});
  check_jobs_against_records(marks, runs);
  check_only_started_runs_interrupted(marks, runs, kills + 1);
  for (const auto& info : control.triggers()) {
    if (info.trigger.name != "later") check_every_time_accounted_for(info, runs);
  }
  CHECK((control.trigger("later").next_fire_time == control.trigger("single").anchor + std::chrono::days(1)));
  CHECK_FALSE(exists("overlapped"));
  CHECK(run_program({"flock", "-n", "lock", "true"}, launch).status == 0);

  const auto count = [&](RunStatus status) { return std::ranges::count(runs, status, &Run::status); };
  MESSAGE(kills, " kills: ", count(RunStatus::succeeded), " succeeded, ", count(RunStatus::interrupted),
          " interrupted, ", count(RunStatus::skipped), " records of skipped times");
}

}  // namespace detent::test
