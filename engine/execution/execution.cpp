#include "execution.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>

#include "base/utf8.hpp"

namespace detent {

const std::string& JobContext::param(std::string_view name) {
  const auto found = params().find(name);
  if (found == params().end()) throw NotFound(fmt::format("there is no parameter '{}'", name));
  return found->second;
}

namespace engine {
namespace {

/// Leaves room for the mark between the two.
constexpr std::size_t half_output = limits::output_bytes / 2 - 32;
constexpr std::size_t message_bytes = 4096;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

std::string_view text_head(std::string_view text, std::size_t size) {
  while (size < text.size() && continues_character(text[size])) --size;
  return text.substr(0, size);
}

std::string_view text_tail(std::string_view text, std::size_t size) {
  std::size_t start = text.size() - std::min(size, text.size());
  while (start < text.size() && continues_character(text[start])) ++start;
  return text.substr(start);
}

}  // namespace

void Output::write(std::string_view bytes) {
  total_ += bytes.size();
  const std::size_t to_head = std::min(bytes.size(), half_output - head_.size());
  head_.append(bytes.substr(0, to_head));
  tail_.append(bytes.substr(std::max(to_head, bytes.size() - std::min(bytes.size(), half_output))));
  if (tail_.size() > 2 * half_output) tail_.erase(0, tail_.size() - half_output);
}

std::string Output::text() const {
  // A byte that is not text grows as it is replaced, so the limit is applied afterwards.
  std::string whole = as_text(head_ + tail_);
  if (total_ <= 2 * half_output && whole.size() <= 2 * half_output) return whole;
  return fmt::format("{}\n[... truncated: {} bytes in all ...]\n{}", text_head(whole, half_output), total_,
                     text_tail(whole, half_output));
}

void Execution::begin(Instant now, std::shared_ptr<const std::string> state) {
  attempt_.run.started = now;
  attempt_.run.status = RunStatus::running;
  stop_ = std::stop_source();
  state_ = std::move(state);
}

std::stop_source Execution::stop_as(RunStatus status, std::string message) {
  if (!stopped_) stopped_ = std::make_unique<Stop>(Stop{status, std::move(message)});
  return stop_;
}

void Execution::wrap_up() {
  if (!report_) return;
  report_->text = report_->output.text();
  report_->output = {};
  report_->message = text_head(as_text(report_->message), message_bytes);
}

void Execution::end(Instant now) {
  store::RunRow& run = attempt_.run;
  run.finished = now;
  run.status = report_ && report_->failed ? RunStatus::failed : RunStatus::succeeded;
  if (report_) {
    if (report_->was_cut_off) run.status = RunStatus::interrupted;
    run.message = std::move(report_->message);
    run.output = std::move(report_->text);
    attempt_.uninstall = report_->uninstall;
    attempt_.job_state = std::move(report_->state);
  }
  if (vetoed_) {
    run.status = RunStatus::skipped;
    run.rule = store::rule::veto;
    run.missed = 1;
    run.started.reset();
  } else if (stopped_ && !has_done_its_work()) {
    run.status = stopped_->status;
    run.message =
        run.message.empty() ? stopped_->message : fmt::format("{} ({})", stopped_->message, run.message);
  }
}

// A class that never looked at its token cannot have been cut short by it.
bool Execution::has_done_its_work() const {
  if (report_ && (report_->failed || report_->succeeded)) return !report_->failed;
  return needs_thread() && !has_seen_token_;
}

const Params& Execution::params() {
  if (attempt_.trigger_params.empty() && attempt_.run.params.empty()) return task().params;
  if (!params_) {
    params_ = std::make_unique<Params>(task().params);
    attempt_.add_params(*params_);
  }
  return *params_;
}

const std::string& Execution::state() const {
  static const std::string none;
  if (report_ && report_->state) return *report_->state;
  return state_ ? *state_ : none;
}

void Execution::set_state(std::string state) {
  if (state.size() > limits::state_bytes) {
    throw InvalidInput(
        fmt::format("a job's state of {} bytes is past the limit of {}", state.size(), limits::state_bytes));
  }
  report().state = std::move(state);
}

void Execution::write(std::string_view output) { report().output.write(output); }

void Execution::note(std::string message) {
  if (!report().failed) report().message = std::move(message);
}

void Execution::fail(std::string message) {
  report().message = std::move(message);
  report().failed = true;
}

void Execution::cut_off(std::string message) {
  fail(std::move(message));
  report().was_cut_off = true;
}

Execution::Report& Execution::report() {
  if (!report_) report_ = std::make_unique<Report>();
  return *report_;
}

}  // namespace engine
}  // namespace detent
