#include "server/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace detent::server {
namespace {

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP detent_{0} {2}\n# TYPE detent_{0} {1}\n", name, type, help);
}

template <class Number>
std::string single(std::string_view name, std::string_view type, std::string_view help, Number value) {
  return fmt::format("{}detent_{} {}\n", heading(name, type, help), name, value);
}

}  // namespace

class Histogram {
 public:
  void add(Duration value) {
    value = std::max(value, Duration());
    ++counts_.at(std::ranges::lower_bound(bounds_ms, value.count()) - bounds_ms.begin());
    sum_ += value;
  }

  std::string text(std::string_view name, std::string_view help) const {
    std::string text = heading(name, "histogram", help);
    std::int64_t count = 0;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      count += counts_[i];
      const auto bound = i < bounds_ms.size() ? fmt::to_string(in_seconds(Duration(bounds_ms[i]))) : "+Inf";
      text += fmt::format("detent_{}_bucket{{le=\"{}\"}} {}\n", name, bound, count);
    }
    return text + fmt::format("detent_{0}_sum {1}\ndetent_{0}_count {2}\n", name, in_seconds(sum_), count);
  }

 private:
  static constexpr std::array<Duration::rep, 12> bounds_ms = {
      1, 5, 25, 100, 250, 1000, 5000, 15'000, 60'000, 300'000, 900'000, 3'600'000};
  std::array<std::int64_t, bounds_ms.size() + 1> counts_{};
  Duration sum_{};
};

/// A count for each value of an enumeration from `first` to `last`.
template <auto first, auto last>
class Tally {
 public:
  using Value = decltype(first);

  void add(Value value) { ++counts_.at(static_cast<std::size_t>(value)); }

  std::string text(std::string_view name, std::string_view label, std::string_view help) const {
    std::string text = heading(name, "counter", help);
    for (auto i = static_cast<std::size_t>(first); i < counts_.size(); ++i) {
      text += fmt::format("detent_{}{{{}=\"{}\"}} {}\n", name, label, to_string(static_cast<Value>(i)),
                          counts_[i]);
    }
    return text;
  }

 private:
  std::array<std::int64_t, static_cast<std::size_t>(last) + 1> counts_{};
};

struct Health::Counts {
  std::mutex mutex;
  Tally<RunStatus::succeeded, RunStatus::skipped> outcomes;
  Tally<MisfireRule::last_fire, MisfireRule::ended> misfires;
  std::int64_t skipped_times = 0;
  Histogram lateness;
  Histogram duration;

  void count(const Run& run) {
    const std::scoped_lock lock(mutex);
    outcomes.add(run.status);
    skipped_times += run.missed;
    if (!run.started_time) return;
    // A retry and a backfill keep a scheduled time that they were never meant to meet.
    if (run.attempt == 1 && run.rule != "backfill") lateness.add(*run.started_time - run.ready_time);
    if (run.finished_time) duration.add(*run.finished_time - *run.started_time);
  }

  void count(const Listener::Misfire& misfire) {
    const std::scoped_lock lock(mutex);
    misfires.add(misfire.decision.rule);
  }
};

Health::Health(Scheduler& scheduler, Duration max_overdue)
    : scheduler_(scheduler), max_overdue_(max_overdue), counts_(std::make_shared<Counts>()) {
  const auto count = [counts = counts_](const auto& event) { counts->count(event); };
  scheduler.listen({.finished = count, .misfired = count});
}

std::vector<std::string> Health::problems() const {
  const Status now = status();
  std::vector<std::string> problems;
  if (!now.store_error.empty()) problems.emplace_back("the store cannot be written");
  if (now.oldest_overdue > max_overdue_) {
    const auto waited = std::chrono::ceil<std::chrono::seconds>(now.oldest_overdue);
    problems.push_back(fmt::format("a trigger is {} overdue", format_duration(waited)));
  }
  return problems;
}

std::string Health::metrics() const {
  const Status now = status();
  std::string text =
      single("store_up", "gauge", "Whether the store can be written.", now.store_error.empty() ? 1 : 0) +
      single("oldest_overdue_seconds", "gauge", "How long the earliest due time has waited for this node.",
             in_seconds(now.oldest_overdue)) +
      single("pool_threads", "gauge", "Threads for class jobs.", now.threads) +
      single("pool_busy_threads", "gauge", "Threads that are running a class job.", now.busy_threads) +
      single("running_jobs", "gauge", "Jobs of every kind under way on this node.", now.running) +
      single("scheduled", "gauge", "Triggers and queued runs that this node is waiting on.", now.scheduled);

  const std::scoped_lock lock(counts_->mutex);
  return text + counts_->outcomes.text("runs_total", "status", "Attempts that ended, and records of skips.") +
         counts_->misfires.text("misfires_total", "rule", "Misfires, by the rule that decided them.") +
         single("skipped_times_total", "counter", "Due times that did not run.", counts_->skipped_times) +
         counts_->lateness.text("lateness_seconds",
                                "From the scheduled time to the start of a first attempt.") +
         counts_->duration.text("run_duration_seconds", "From the start of an attempt to its end.");
}

}  // namespace detent::server
