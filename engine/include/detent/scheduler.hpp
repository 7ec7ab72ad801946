#pragma once

#include <detent/clock.hpp>
#include <detent/control.hpp>
#include <detent/job.hpp>

#include <concepts>
#include <filesystem>

namespace detent {

struct Options {
  int threads = 10;
  std::string node{};  ///< The host name, if empty.
  MisfireLimits misfire{};
  Retention history{};
  LogSink log{};
  std::shared_ptr<Clock> clock{};  ///< The system's, if null.
  /// Takes every task, whatever its class or host, and lets each run succeed at once without running it.
  bool dry_run = false;
  /// Whether to claim runs shortly before their times and before threads are free, and to leave other nodes
  /// their shares. If not set, it does so on any clock but a manual one.
  std::optional<bool> plan_ahead{};
};

/// Any member may be empty. What `allow` throws fails the attempt, and what the others throw is logged.
struct Listener {
  /// Return false to skip the run. It and `started` are called just before the job, on its thread.
  std::function<bool(const Run&)> allow{};
  std::function<void(const Run&)> started{};
  /// Called once the record is durable, in order, on a thread of its own: for this node's attempts and skips,
  /// and the runs that it finds interrupted. Not for what a call such as `pause` or `cancel` itself records.
  std::function<void(const Run&)> finished{};
  /// Called like `finished`, before the records that the decision makes. `due` is the first missed time.
  struct Misfire {
    std::string service;
    std::string task;
    std::string trigger;
    Instant due;
    Instant decided;
    MisfireDecision decision;
  };
  std::function<void(const Misfire&)> misfired{};
};

/// How this node is doing, from memory.
struct Status {
  std::string store_error;  ///< Why the store cannot be written just now, or empty.
  /// How long the earliest due time has waited for this node, leaving out those that wait for their own task.
  Duration oldest_overdue{};
  int threads = 0;
  int busy_threads = 0;
  std::int64_t running = 0;    ///< Jobs of every kind.
  std::int64_t scheduled = 0;  ///< Triggers and queued runs that this node is waiting on.
};

/// A node: it fires the triggers in a store and runs their jobs. Every call is thread-safe.
class Scheduler : public Control {
 public:
  /// Opens or creates a store: a file, a `postgresql://` URL, or `:memory:`. Nothing fires before `start`.
  /// It migrates a store of an older format, and first waits for the older release's nodes to exit.
  explicit Scheduler(const std::string& database, Options options = {});
  /// Shuts down, waiting for running jobs. In a job or a listener, it waits for all the others.
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Runs `job` on a schedule, as a class, a task and a trigger called `name`. Call it at each start: the
  /// stored state stays, and so does an operator's edit until `when` itself changes.
  void schedule(const std::string& name, std::string_view when, JobFunction job);

  /// Makes a class name runnable on this node. `noop` and `log` are there already.
  void register_class(std::string name, JobFactory factory);
  template <std::derived_from<Job> Class>
  void register_class(std::string name) {
    register_class(std::move(name), [] { return std::make_unique<Class>(); });
  }
  void register_function(std::string name, JobFunction function);
  /// Makes HTTP tasks runnable on this node. Call it before `start`.
  void register_http(std::unique_ptr<Runner> runner);
  void listen(Listener listener);

  /// Declares a tasks.xml and serves its commands. Throws InvalidInput, with a `file:line: cause` line for
  /// each error, if it is wrong or names a class that is not registered.
  /// While a live node serves the service, a version that has been replaced, or a file that shares no task
  /// with it, is not applied: the counts are zero, and the log and `ServiceInfo::problems` say why.
  ChangeCount load(const std::filesystem::path& file);
  /// The same, for a file that `read_tasks_file` has read.
  ChangeCount load(const Declaration& declaration);
  /// Loads the file, unless `load` just has, and again whenever it changes. A bad version is logged and shown
  /// as the service's problem, and the old schedule goes on.
  void watch(const std::filesystem::path& file);
  /// Has the watched files read again now, changed or not. One that has been replaced is rolled back to.
  void reload();

  /// Joins the store, recovers what a crash left, and starts firing on threads of its own.
  void start();
  /// Starts, and blocks until the scheduler has been stopped and has shut down. It returns at once
  /// after a `stop` or an `interrupt` that has not been waited for.
  void run();

  /// Stops firing, and returns at once. Jobs under way go on.
  void stop();
  /// Stops firing, and tells the jobs under way to stop. They become `interrupted`.
  void interrupt();
  /// After `stop` or `interrupt`: waits until every job has ended and its outcome is stored, and returns
  /// false if `timeout` comes first. Throws Conflict in a job or a listener, which would wait for itself.
  bool wait(std::optional<Duration> timeout = std::nullopt);
  /// `stop` and `wait`; past `timeout`, `interrupt` and `wait`. The scheduler can then be started again.
  /// In a job or a listener it returns at once, and the rest happens meanwhile.
  void shutdown(std::optional<Duration> timeout = std::nullopt);

  /// In place of `start`, with a ManualClock: runs all that is due, and returns once each job has ended or is
  /// in `ManualClock::sleep_for`, and the listeners have heard.
  void run_due();
  /// Moves the ManualClock to `instant`, stopping for `run_due` at each due time up to and including it.
  void run_until(Instant instant);
  void run_for(Duration duration) { run_until(now() + duration); }

  Status status() const;
  /// The jobs under way on this node.
  std::vector<Run> running() const;

 private:
  class Node;
  std::shared_ptr<Node> node_;
};

}  // namespace detent
