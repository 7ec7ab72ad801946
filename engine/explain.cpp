#include <fmt/format.h>
#include <detent/control.hpp>

#include <algorithm>
#include <csignal>

#include "base/machine.hpp"

namespace detent {
namespace {

std::string_view meaning_of(std::string_view rule) {
  static const std::map<std::string_view, std::string_view> meanings{
      {"grace", "on time"},
      {"last-fire", "late, and its last time"},
      {"short-delay", "late, but not by long"},
      {"distant-next", "late, and the next time was far off"},
      {"use-next", "late, and the next time was near"},
      {"fire-once", "late, with misfire=\"fire-once\""},
      {"skip", "late, with misfire=\"skip\""},
      {"fire-all", "late, with misfire=\"fire-all\""},
      {"ended", "late, and past its end"},
      {"overlap", "with overlap=\"skip\""},
      {"veto", "a listener refused it"},
      {"operator", "an operator skipped it"},
      {"manual", "fired by hand"},
      {"after", "another task had ended"},
      {"alert", "another task had ended"},
  };
  const auto found = meanings.find(rule);
  return found == meanings.end() ? "" : found->second;
}

/// A node that has been killed counts as alive until its guard has seen its commands' processes end. A living
/// one, whose pid may be of another namespace, is heard from twice a minute.
bool is_kept_by_guard(const NodeInfo& node, Instant now) {
  return now - node.last_seen > std::chrono::minutes(1) && node.host == host_name() &&
         kill(node.pid, 0) != 0 && errno == ESRCH;
}

class Explainer {
 public:
  Explainer(const Control& control, const Target& target, const Zone& zone)
      : control_(control), target_(control.resolve(target)), zone_(zone), now_(control.now()) {}

  Explanation explain() && {
    if (target_.name.empty()) throw InvalidInput("name one trigger or task");
    const bool is_task = target_.kind == Target::Kind::task;
    answer_.subject = fmt::format("{} {}/{}", is_task ? "task" : "trigger", target_.service, target_.name);
    const TaskInfo task = control_.tasks(target_).front();
    const std::vector<TriggerInfo> triggers = control_.triggers({.target = target_, .limit = most_read});

    explain_scheduler();
    if (is_task) explain_task(task, triggers.empty());
    if (!is_task && triggers.empty()) say("state", "deleted");
    for (std::size_t index = 0; index < std::min(triggers.size(), most_triggers); ++index) {
      explain_trigger(triggers[index],
                      is_task ? fmt::format("trigger {}: ", triggers[index].trigger.name) : "");
    }
    explain_holds();
    if (triggers.size() > most_triggers) say("state", "it has more triggers; ask about one by name");
    for (const ServiceInfo& service : control_.services()) {
      if (service.name != target_.service) continue;
      for (const std::string& problem : service.problems) say("problem", problem);
      if (!service.load_error.empty()) {
        say("problem", "its file was refused, so the version before it applies: " + service.load_error);
      }
    }
    explain_history();
    if (!explain_awaited(task.task)) explain_waiting(task.task, triggers);
    explain_next(triggers);
    return std::move(answer_);
  }

 private:
  static constexpr std::size_t most_triggers = 5;  ///< That are each explained.
  static constexpr std::int64_t most_read = 500;

  void say(std::string topic, std::string text) {
    answer_.lines.push_back({std::move(topic), std::move(text)});
  }

  std::string when(Instant instant) const {
    const Duration distance = std::chrono::abs(instant - now_);
    const Duration rough = distance < std::chrono::hours(1)
                               ? std::chrono::round<std::chrono::seconds>(distance)
                               : std::chrono::round<std::chrono::minutes>(distance);
    const std::string local = format_local(instant, zone_);
    if (rough == Duration::zero()) return local + " (now)";
    return instant > now_ ? fmt::format("{} (in {})", local, format_duration(rough))
                          : fmt::format("{} ({} ago)", local, format_duration(rough));
  }

  std::string credit(const Change& change) const {
    return fmt::format("by {} at {}", change.who, when(change.when));
  }

  void explain_scheduler() {
    const std::vector<NodeInfo> nodes = control_.nodes();
    std::vector<std::string> alive;
    for (const NodeInfo& node : nodes) {
      if (node.state > NodeInfo::State::draining) continue;
      if (is_kept_by_guard(node, now_)) {
        say("problem",
            fmt::format("node {} (pid {}) has died, but a process that it started cannot be stopped; "
                        "its runs keep their slots until that ends, and its standard error names it",
                        node.name, node.pid));
        continue;
      }
      const bool is_draining = node.state == NodeInfo::State::draining;
      is_served_ |= !is_draining;
      alive.push_back(
          fmt::format("{}{} since {}", node.name, is_draining ? ", draining," : "", when(node.started)));
    }
    if (!alive.empty()) return say("scheduler", fmt::format("running on {}", fmt::join(alive, "; ")));
    if (nodes.empty()) return say("scheduler", "not running, and none has ever run on this store");
    const NodeInfo& last = *std::ranges::max_element(nodes, {}, &NodeInfo::last_seen);
    say("scheduler",
        fmt::format("not running; {} {} {}", last.name,
                    last.state == NodeInfo::State::stopped ? "stopped at" : "died, and was last seen at",
                    when(last.last_seen)));
  }

  void explain_task(const TaskInfo& task, bool has_no_trigger) {
    say("state", fmt::format("{} {}", task.change.what, credit(task.change)));
    if (task.retiring) say("state", "it takes nothing new, and goes when its waiting work has ended");
    if (has_no_trigger) say("state", "it has no trigger, so it runs only when fired by hand");
    if (has_no_trigger && !task.problem.empty()) say("problem", task.problem);
  }

  void explain_trigger(const TriggerInfo& info, std::string_view label) {
    const std::string_view state = to_string(info.state);
    say("state", state == info.change.what
                     ? fmt::format("{}{} {}", label, state, credit(info.change))
                     : fmt::format("{}{}, {}; {} {}", label, state, info.trigger.schedule, info.change.what,
                                   credit(info.change)));
    if (!info.problem.empty()) say("problem", fmt::format("{}{}", label, info.problem));
  }

  void explain_holds() {
    for (const Hold& hold : control_.holds(target_)) {
      const Target& held = hold.target;
      if (held.kind == Target::Kind::trigger && target_.kind != Target::Kind::trigger) continue;
      const std::string level = held.name.empty()
                                    ? (held.service.empty() ? "everything" : "its service")
                                    : (held.kind == Target::Kind::task ? "the task" : "the trigger");
      say("held", fmt::format("{} is paused {}{}{}", level, credit({"", hold.who, hold.since}),
                              hold.until ? ", until " + when(*hold.until) : "",
                              hold.reason.empty() ? "" : ": " + hold.reason));
    }
  }

  void explain_history() {
    const std::vector<Run> latest = control_.runs({.target = target_, .limit = 2});
    if (latest.empty()) return say("last decision", "none on record");
    const Run& run = latest.front();
    const std::string_view meaning = meaning_of(run.rule);
    std::string text =
        fmt::format("{}, by rule {}{}{}", outcome(run), run.rule, meaning.empty() ? "" : ": ", meaning);
    if (run.status == RunStatus::skipped && !run.message.empty()) text += fmt::format(" ({})", run.message);
    if (latest.size() == 2 && latest[1].status == RunStatus::skipped && run.status != RunStatus::skipped) {
      text += "; before it, " + outcome(latest[1]);
    }
    say("last decision", text);

    for (const Run& failure :
         control_.runs({.target = target_,
                        .statuses = {RunStatus::failed, RunStatus::timed_out, RunStatus::interrupted},
                        .limit = 1})) {
      say("last failure", fmt::format("{}: {}", outcome(failure), failure.message));
    }
  }

  std::string outcome(const Run& run) const {
    if (run.status == RunStatus::skipped) {
      return run.missed == 1
                 ? fmt::format("{} was skipped", when(run.scheduled_time))
                 : fmt::format("{} times from {} were skipped", run.missed, when(run.scheduled_time));
    }
    return fmt::format("run {}{} for {} {}{}", run.id,
                       run.attempt > 1 ? fmt::format(" (attempt {})", run.attempt) : "",
                       when(run.scheduled_time), run.finished_time ? "" : "is ", to_string(run.status));
  }

  /// Returns whether a slot of the task is kept for a node that is out of touch.
  bool explain_awaited(const Task& task) {
    std::size_t told = 0;
    for (const NodeInfo& node : control_.nodes()) {
      for (const NodeInfo::Awaited& one : node.awaited) {
        if (one.service != task.service || one.task != task.name || told++ >= most_triggers) continue;
        say("waiting",
            fmt::format(
                "node {0} is out of touch, and may still be running run {1}, which keeps its slot until {2}. "
                "If the node has died, say so with 'detent drain {0} --dead'",
                node.name, one.run, when(one.until)));
      }
    }
    return told > 0;
  }

  void explain_waiting(const Task& task, const std::vector<TriggerInfo>& triggers) {
    const auto queued =
        control_.runs({.target = target_, .statuses = {RunStatus::queued}, .after = 0, .limit = 1});
    if (!queued.empty() && queued.front().queued_until > now_) {
      say("waiting", fmt::format("attempt {} of run {} starts at {}", queued.front().attempt,
                                 queued.front().id, when(queued.front().queued_until.value_or(now_))));
    }
    const Instant a_moment_ago = now_ - std::chrono::seconds(1);
    const bool is_overdue =
        (!queued.empty() && queued.front().queued_until && queued.front().queued_until < a_moment_ago) ||
        std::ranges::any_of(triggers, [&](const TriggerInfo& info) {
          return info.problem.empty() && info.next_fire_time && info.next_fire_time < a_moment_ago;
        });
    if (!is_overdue) return;
    if (!is_served_)
      return say("waiting", "it is due, and waits for a scheduler; the misfire rules will then apply");
    const auto running = control_.runs({.target = {task.service, task.name, Target::Kind::task},
                                        .statuses = {RunStatus::running},
                                        .after = 0,
                                        .limit = std::max(task.concurrency, 1)});
    if (task.concurrency == Task::unlimited || std::ssize(running) < task.concurrency) {
      return say("waiting",
                 "it is due, and waits for a free thread, for a pause to end, or for its calendar to open");
    }
    say("waiting", fmt::format("it is due, and waits for run {}, under way on {} since {} (concurrency {})",
                               running.front().id, running.front().node,
                               when(running.front().started_time.value_or(now_)), task.concurrency));
  }

  void explain_next(const std::vector<TriggerInfo>& triggers) {
    if (std::ssize(triggers) == most_read) return;
    std::optional<Instant> next;
    std::optional<Instant> held;
    bool follows_runs = false;
    for (const TriggerInfo& info : triggers) {
      if (info.next_fire_time) next = std::min(*info.next_fire_time, next.value_or(Instant::max()));
      if (info.held_time) held = std::min(*info.held_time, held.value_or(Instant::max()));
      follows_runs |= info.state == TriggerState::active;
    }
    if (held && !next) return say("next", when(*held) + ", but not before it is resumed");
    say("next", next ? when(*next) : (follows_runs ? "when the run that it follows ends" : "none"));
  }

  const Control& control_;
  Target target_;
  Zone zone_;
  Instant now_;
  bool is_served_ = false;
  Explanation answer_;
};

}  // namespace

Explanation Control::why(const Target& target, const Zone& zone) const {
  return Explainer(*this, target, zone).explain();
}

}  // namespace detent
