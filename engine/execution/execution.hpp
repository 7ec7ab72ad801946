#pragma once

#include <detent/clock.hpp>
#include <detent/job.hpp>

#include "store/tables/run_row.hpp"

namespace detent::engine {

/// The head and the tail of a stream, in bounded memory.
class Output {
 public:
  void write(std::string_view bytes);
  /// As text, with a mark where the middle was left out.
  std::string text() const;

 private:
  std::string head_;
  std::string tail_;
  std::uint64_t total_ = 0;
};

/// A claim on its way through the executor, and the context that its job sees.
class Execution final : public JobContext {
 public:
  explicit Execution(store::Attempt claim) : attempt_(std::move(claim)) {}

  /// The job reads it, so it changes only before the job starts and after it has ended.
  store::Attempt& claim() { return attempt_; }
  const store::Attempt& claim() const { return attempt_; }
  bool needs_thread() const { return !task().class_name.empty(); }

  /// Its place in the journal, once it has begun.
  std::optional<std::size_t> slot;

  void begin(Instant now, std::shared_ptr<const std::string> state);
  /// Returns the source on which to request the stop, outside any lock. The first reason stands.
  std::stop_source stop_as(RunStatus status, std::string message);
  void veto() { vetoed_ = true; }
  /// For a runner: the job was ended from outside, through no fault of its own.
  void cut_off(std::string message);
  /// Does the slow part of ending, on the job's thread.
  void wrap_up();
  /// Gives the claim its outcome.
  void end(Instant now);

  RunId run_id() const override { return attempt_.run.run_id(); }
  int attempt() const override { return attempt_.run.attempt; }
  Instant scheduled_time() const override { return attempt_.run.scheduled; }
  std::int64_t fire_count() const override { return attempt_.run.fire_count; }
  const Task& task() const override { return attempt_.task->task; }
  const std::string& trigger() const override { return attempt_.trigger; }
  const Params& params() override;
  std::string idempotency_key() const override { return attempt_.key(); }
  std::stop_token stop_token() override {
    has_seen_token_ = true;
    return stop_.get_token();
  }
  void succeed() override { report().succeeded = true; }
  const std::string& state() const override;
  void set_state(std::string state) override;
  void write(std::string_view output) override;
  void note(std::string message) override;
  void fail(std::string message) override;
  void uninstall() override { report().uninstall = true; }

 private:
  /// What a job has to say. Most say nothing, and so do not pay for it.
  struct Report {
    Output output;
    std::string text;
    std::string message;
    bool failed = false;
    bool was_cut_off = false;
    bool succeeded = false;
    bool uninstall = false;
    std::optional<std::string> state;
  };
  struct Stop {
    RunStatus status;
    std::string message;
  };

  Report& report();
  bool has_done_its_work() const;

  store::Attempt attempt_;
  std::stop_source stop_{std::nostopstate};
  std::unique_ptr<Stop> stopped_;
  std::unique_ptr<Report> report_;
  std::unique_ptr<Params> params_;
  std::shared_ptr<const std::string> state_;
  bool vetoed_ = false;
  bool has_seen_token_ = false;
};

}  // namespace detent::engine
