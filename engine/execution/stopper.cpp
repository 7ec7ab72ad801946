#include "stopper.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <detent/text.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/timed_wait.hpp"
#include "base/utf8.hpp"
#include "engine/threads.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;

/// For what outlives the shell, such as the end of a pipeline, to finish by itself. Then again after TERM.
constexpr auto time_to_linger = 500ms;
/// Between TERM and KILL.
constexpr auto time_to_stop = 3s;
/// After KILL, before what is left is a problem.
constexpr auto time_to_die = 1s;

/// By groups, which no fork can outrun.
void signal_groups(const std::vector<ProcessInfo>& processes, int signal) {
  for (const pid_t group :
       std::set(std::from_range, processes | std::views::transform(&ProcessInfo::group))) {
    if (group > 1) kill(-group, signal);
  }
}

std::string process_label(const ProcessInfo& process) {
  return process.name.empty() ? fmt::format("process group {}", process.group)
                              : fmt::format("process {} {}", process.pid, excerpt(as_text(process.name)));
}

std::string run_label(const JobContext& context) {
  return fmt::format("run {} of task '{}'", context.run_id(), context.task().name);
}

}  // namespace

Stopper::Stopper(Cgroup& cgroup, const Listeners& listeners)
    : cgroup_(cgroup),
      listeners_(listeners),
      probe_(checked(eventfd(0, EFD_CLOEXEC), "eventfd")),
      thread_(named_thread("detent-stopper", [this] { run(); })) {}

Stopper::~Stopper() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  arrived_.notify_one();
}

void Stopper::take(Trail& trail, OnGone on_gone) {
  const std::scoped_lock lock(mutex_);
  arrivals_.push_back({trail, std::move(on_gone), deadline_in(time_to_linger)});
  arrived_.notify_one();
}

// Linux accepts as an owner any id that is still in use, be it only as a session's. `kill` would miss the
// session's other groups, such as the one that `timeout` makes.
bool Stopper::may_have_members(pid_t session) const {
  return fcntl(probe_.get(), F_SETOWN, -session) == 0 || errno != ESRCH;
}

Params Stopper::problems() const {
  const std::scoped_lock lock(mutex_);
  return {std::from_range, problems_ | std::views::take(20)};
}

void Stopper::run() {
  std::list<Case> cases;
  while (true) {
    const bool is_finished = cgroup_.remove() && cases.empty();
    const bool is_pressing =
        std::ranges::any_of(cases, [](const Case& one) { return one.stage != Stage::stuck; });
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return is_closing_ || !arrivals_.empty(); };
    if (is_finished) {
      arrived_.wait(lock, has_news);
    } else if (!is_pressing) {
      wait_for(arrived_, lock, 250ms, has_news);
    }
    if (is_closing_) return;
    cases.splice(cases.end(), arrivals_);
    lock.unlock();

    const Steady started = std::chrono::steady_clock::now();
    ProcessTable table;
    cases.remove_if([&](Case& one) {
      const bool is_gone = advance(one, table);
      if (is_gone) close(one);
      return is_gone;
    });
    // However many processes there are, it takes at most half of a processor.
    std::this_thread::sleep_for(std::max<Steady::duration>(5ms, std::chrono::steady_clock::now() - started));
  }
}

bool Stopper::advance(Case& one, ProcessTable& table) {
  const bool is_starting = one.trail.is_starting;
  const bool must_stop = one.trail.stop.stop_requested();
  const bool is_late = std::chrono::steady_clock::now() >= one.deadline;
  const bool has_outlived_kill = one.stage == Stage::killed && is_late;
  const auto enter = [&](Stage stage, Timeout time) {
    one.stage = stage;
    one.deadline = deadline_in(time);
  };
  if (one.stage == Stage::lingering && (must_stop || is_late)) {
    enter(Stage::terminated, must_stop ? time_to_stop : time_to_linger);
  } else if (one.stage == Stage::terminated && is_late) {
    enter(Stage::killed, time_to_die);
  }

  const std::vector<ProcessInfo> processes = find_processes(one, table);
  const bool looks_gone =
      processes.empty() && !is_starting && (one.stage != Stage::lingering || one.trail.output == 0);
  // One look may miss a process that was forked during it.
  if (std::exchange(one.looked_gone, looks_gone) && looks_gone) return true;
  if (looks_gone || one.stage == Stage::lingering) return false;

  if (one.stage == Stage::terminated) {
    if (processes.empty() || std::exchange(one.has_had_term, true)) return false;
    one.left_processes = !must_stop;
    signal_groups(processes, SIGTERM);
    signal_groups(processes, SIGCONT);
    return false;
  }
  const ProcessInfo* forbidden = kill_all(processes);
  if (has_outlived_kill) {
    report_stuck(one, forbidden != nullptr ? process_label(*forbidden) +
                                                 " is another user's, and there is no cgroup to kill it by"
                      : processes.empty()  ? "its user is still being looked up"
                                           : process_label(processes.front()) + " is waiting in the kernel");
  }
  return false;
}

std::vector<ProcessInfo> Stopper::find_processes(Case& one, ProcessTable& table) const {
  if (one.trail.leader == 0) return {};
  if (!one.sessions) one.sessions = {one.trail.leader.load()};
  std::vector<pid_t>& sessions = *one.sessions;
  const auto adopt = [&](const std::vector<pid_t>& found) {
    for (const pid_t session : found) {
      if (!std::ranges::contains(sessions, session)) sessions.push_back(session);
    }
  };
  // The id of an empty session may be given to a stranger.
  std::erase_if(sessions, [&](pid_t session) { return !may_have_members(session); });
  if (const ino_t output = one.trail.output; output != 0 && one.trail.stop.stop_requested())
    adopt(table.writing_to(output));

  std::vector<ProcessInfo> processes;
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (std::size_t index = 0; index < sessions.size(); ++index) {
    // Not while it lingers, when a daemon may be half way through detaching.
    if (one.stage != Stage::lingering) adopt(table.opened_from(sessions[index]));
    processes.append_range(table.living_in(sessions[index]));
  }
  one.trail.guarded.set_sessions(sessions);
  return processes;
}

const ProcessInfo* Stopper::kill_all(const std::vector<ProcessInfo>& processes) {
  signal_groups(processes, SIGKILL);
  const ProcessInfo* forbidden = nullptr;
  for (const ProcessInfo& process : processes) {
    const bool may_signal =
        kill(process.name.empty() ? -process.group : process.pid, 0) == 0 || errno != EPERM;
    if (!may_signal && !cgroup_.kill(process.pid) && forbidden == nullptr) forbidden = &process;
  }
  return forbidden;
}

void Stopper::report_stuck(Case& one, std::string_view cause) {
  const JobContext& context = one.trail.context;
  one.stage = Stage::stuck;
  one.problem = fmt::format("{} cannot be stopped, and keeps its slot: {}", run_label(context), cause);
  listeners_.log(LogLevel::error, one.problem);
  const std::scoped_lock lock(mutex_);
  problems_[one.problem] = context.task().service;
}

void Stopper::close(const Case& one) {
  if (one.stage == Stage::stuck) {
    listeners_.log(LogLevel::info, run_label(one.trail.context) + " has ended, and frees its slot");
    const std::scoped_lock lock(mutex_);
    problems_.erase(one.problem);
  }
  one.on_gone(one.left_processes);
}

}  // namespace detent::engine
