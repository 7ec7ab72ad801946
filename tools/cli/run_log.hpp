#pragma once

#include <detent/scheduler.hpp>

#include <atomic>

namespace detent::cli {

/// The log of `detent run`, on standard output. No call waits for the output: lines go through a bounded
/// queue, and the oldest are lost if nobody reads them. Under heavy load, runs are counted instead of shown.
class RunLog {
 public:
  explicit RunLog(const MisfireLimits& limits);
  /// Calls `flush`.
  ~RunLog();
  RunLog(const RunLog&) = delete;
  RunLog& operator=(const RunLog&) = delete;

  /// Never left out for load. Thread-safe.
  void write(LogLevel level, std::string_view message);
  /// These refer to the log, which must outlive the scheduler.
  LogSink sink();
  Listener listener();

  /// Once a second has passed, sums up what was left out in it. Call it often, from one thread.
  void tick();
  /// Sums up, and gives the output a moment to take the last lines.
  void flush();

 private:
  /// How many lines of one kind may be shown each second. After a second with more than `calm`, only `busy`
  /// are shown, until the rate falls again.
  class Ration {
   public:
    explicit Ration(std::int64_t busy) : busy_(busy) {}
    bool take();
    /// Starts a new second, and returns how many were left out of the last.
    std::int64_t renew();

   private:
    static constexpr std::int64_t calm = 200;
    std::int64_t busy_;
    std::atomic<std::int64_t> allowed_ = calm;
    std::atomic<std::int64_t> asked_ = 0;
    std::atomic<std::int64_t> refused_ = 0;
  };
  struct Output;

  void finished(const Run& run);
  void misfired(const Listener::Misfire& misfire);
  void sum_up();

  Output& output_;
  MisfireLimits limits_;
  Ration failures_{10};
  Ration successes_{0};
  Ration unstarted_{0};
  Ration misfires_{0};
  Ration messages_{10};
  Clock::Steady summed_ = std::chrono::steady_clock::now();
  std::size_t lost_ = 0;
};

}  // namespace detent::cli
