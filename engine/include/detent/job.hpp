#pragma once

#include <detent/records.hpp>

#include <functional>
#include <memory>
#include <stop_token>

namespace detent {

/// One attempt of a run, as its job sees it. A job that neither throws nor calls `fail` has succeeded.
/// Use it from one thread at a time, and not after the job has ended.
class JobContext {
 public:
  /// Both are the same for every attempt. No other run has the key, in any store, but for the run of the same
  /// scheduled time after a backup has been restored.
  virtual RunId run_id() const = 0;
  virtual std::string idempotency_key() const = 0;
  virtual int attempt() const = 0;
  virtual Instant scheduled_time() const = 0;
  /// How often the trigger has fired, this fire included.
  virtual std::int64_t fire_count() const = 0;
  virtual const Task& task() const = 0;
  /// Empty for a task fired by hand.
  virtual const std::string& trigger() const = 0;

  /// The task's parameters, overridden by the trigger's and then the run's own as they were when it was made.
  virtual const Params& params() = 0;
  /// Throws NotFound if there is none of that name.
  const std::string& param(std::string_view name);

  /// Requested on a timeout, a cancel, a replacement or a forced shutdown. A job that has asked for the
  /// token, and ends after a request, counts as cut off unless it calls `succeed`.
  virtual std::stop_token stop_token() = 0;
  /// The work is done, even though a stop was requested.
  virtual void succeed() = 0;

  /// What the task's previous run left with `set_state`; empty at first.
  virtual const std::string& state() const = 0;
  /// Saved in the transaction that records the outcome. Throws InvalidInput past `limits::state_bytes`.
  virtual void set_state(std::string state) = 0;

  /// Adds to the run's output, of which the head and the tail are kept.
  virtual void write(std::string_view output) = 0;
  /// Leaves a message on the run without failing it.
  virtual void note(std::string message) = 0;
  virtual void fail(std::string message) = 0;
  /// Ends the trigger for good once this run is over, until an operator resumes it.
  virtual void uninstall() = 0;

 protected:
  ~JobContext() = default;
};

/// A job class. Each task that names it gets one instance, shared by that task's concurrent runs.
class Job {
 public:
  virtual ~Job() = default;
  /// Called once, before the first run. If it throws, that run fails and the next one tries again.
  virtual void init(const Task& /*task*/) {}
  virtual void repeat(JobContext& context) = 0;
};

using JobFactory = std::function<std::unique_ptr<Job>()>;
using JobFunction = std::function<void(JobContext&)>;

/// Runs a kind of job that holds no pool thread, as commands and HTTP calls do.
class Runner {
 public:
  virtual ~Runner() = default;
  /// Starts the job without blocking, and calls `done` once, from any thread, when it has ended. It must end
  /// soon after a stop is requested. `context` is valid until `done` is called, and must not be used after.
  /// Several threads may call it at once.
  virtual void start(JobContext& context, std::function<void()> done) = 0;
  /// For a task that sets no timeout.
  virtual std::optional<Duration> default_timeout() const { return std::nullopt; }
};

}  // namespace detent
