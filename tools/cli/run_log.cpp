#include "cli/run_log.hpp"

#include "cli/words.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

namespace detent::cli {
namespace {

/// Writes past stdio, whose lock a blocked line would hold against the program's exit.
class DescriptorSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    for (std::string_view rest(line.data(), line.size()); !rest.empty();) {
      const auto written = ::write(STDOUT_FILENO, rest.data(), rest.size());
      if (written <= 0) return;
      rest.remove_prefix(written);
    }
  }
  void flush_() override {}
};

}  // namespace

struct RunLog::Output {
  Output() { logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %v"); }

  /// It is never destroyed, since that would wait for a thread that may be blocked on the output for ever.
  static Output& instance() {
    static Output& output = *new Output;
    return output;
  }

  void line(std::string_view label, Colour colour, std::string_view text) {
    logger->info("{} {}", paint(fmt::format("{:<11}", label), colour), printable(text));
  }

  std::shared_ptr<spdlog::details::thread_pool> queue =
      std::make_shared<spdlog::details::thread_pool>(2048, 1);
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::async_logger>(
      "detent", std::make_shared<DescriptorSink>(), queue, spdlog::async_overflow_policy::overrun_oldest);
};

bool RunLog::Ration::take() {
  if (++asked_ <= allowed_) return true;
  ++refused_;
  return false;
}

std::int64_t RunLog::Ration::renew() {
  allowed_ = asked_.exchange(0) > calm ? busy_ : calm;
  return refused_.exchange(0);
}

RunLog::RunLog(const MisfireLimits& limits) : output_(Output::instance()), limits_(limits) {}

RunLog::~RunLog() { flush(); }

void RunLog::write(LogLevel level, std::string_view message) {
  if (level == LogLevel::info) return output_.line("info", Colour::dim, message);
  const bool error = level == LogLevel::error;
  for (const std::string_view line : split(trim(message), "\n")) {
    output_.line(error ? "error" : "warning", error ? Colour::red : Colour::yellow, line);
  }
}

LogSink RunLog::sink() {
  return [this](LogLevel level, std::string_view message) {
    if (level != LogLevel::info || messages_.take()) write(level, message);
  };
}

Listener RunLog::listener() {
  return {.finished = [this](const Run& run) { finished(run); },
          .misfired = [this](const Listener::Misfire& misfire) { misfired(misfire); }};
}

void RunLog::finished(const Run& run) {
  // The line for the misfire decision has told of these.
  if (run.status == RunStatus::skipped && !rule_words(run.rule, limits_).empty()) return;
  Ration& ration = is_failure(run.status)               ? failures_
                   : run.status == RunStatus::succeeded ? successes_
                                                        : unstarted_;
  if (!ration.take()) return;

  std::string text = fmt::format("{}  run {}", path_of(run), run.id);
  if (run.attempt > 1) text += fmt::format(", attempt {}", run.attempt);
  if (!run.rule.empty() && run.rule != to_string(MisfireRule::grace)) text += ", " + run.rule;
  if (run.started_time && run.finished_time && run.status != RunStatus::interrupted) {
    const Duration late = *run.started_time - run.ready_time;
    if (late >= std::chrono::seconds(1) && run.attempt == 1) text += fmt::format(", {} late", roughly(late));
    text += ", took " + roughly(*run.finished_time - *run.started_time);
  }
  if (!run.message.empty()) text += ": " + abridged(run.message, 300);
  const auto status = status_cell(run.status);
  output_.line(status.text, status.colour, text);
}

void RunLog::misfired(const Listener::Misfire& misfire) {
  if (!misfires_.take()) return;
  const MisfireDecision& decision = misfire.decision;
  std::vector<std::string> steps;
  if (decision.skipped > 0) steps.push_back("skips " + counted(decision.skipped, "time"));
  if (decision.run) steps.push_back("runs now for " + local_time(decision.run, Zone::local()));
  steps.push_back(decision.next ? "goes on at " + local_time(decision.next, Zone::local())
                                : "has no more times");
  const std::string_view rule = to_string(decision.rule);
  output_.line("misfire", Colour::yellow,
               fmt::format("{}  {} late, {} ({}): {}", path_of(misfire.service, misfire.trigger),
                           roughly(misfire.decided - misfire.due), rule, rule_words(rule, limits_),
                           fmt::join(steps, ", ")));
}

void RunLog::tick() {
  if (std::chrono::steady_clock::now() - summed_ >= std::chrono::seconds(1)) sum_up();
}

void RunLog::sum_up() {
  summed_ = std::chrono::steady_clock::now();
  std::vector<std::string> parts;
  const auto count = [&](Ration& ration, std::string_view what) {
    const std::int64_t left_out = ration.renew();
    if (left_out > 0) parts.push_back(fmt::format("{} {}", left_out, what));
    return left_out;
  };
  const bool failed = count(failures_, "failed") > 0;
  count(misfires_, "misfired");
  count(unstarted_, "skipped or cancelled");
  count(successes_, "succeeded");
  count(messages_, "messages");
  if (!parts.empty()) {
    output_.line("summary", failed ? Colour::red : Colour::dim,
                 fmt::format("too many to show one by one: {}", fmt::join(parts, ", ")));
  }
  if (const std::size_t lost = output_.queue->overrun_counter();
      lost > lost_ && output_.queue->queue_size() == 0) {
    write(LogLevel::warning,
          fmt::format("{} log lines were lost while the output was not being read", lost - lost_));
    lost_ = lost;
  }
}

void RunLog::flush() {
  sum_up();
  // The request to flush leaves the queue only once every line before it has been written.
  output_.logger->flush();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (output_.queue->queue_size() > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace detent::cli
