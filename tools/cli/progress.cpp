#include "cli/progress.hpp"

#include "cli/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace detent::cli {
namespace {

bool has_node(const std::vector<NodeInfo>& nodes, NodeInfo::State state) {
  return std::ranges::contains(nodes, state, &NodeInfo::state);
}

}  // namespace

std::string why_idle(const Control& store) {
  const auto nodes = store.nodes();
  if (has_node(nodes, NodeInfo::State::alive)) return {};
  return has_node(nodes, NodeInfo::State::draining) ? "every scheduler is draining"
                                                    : "no scheduler is running";
}

std::string why_stuck(const Control& store, const Run& run) {
  if (run.status == RunStatus::running && has_node(store.nodes(), NodeInfo::State::draining)) return {};
  if (std::string idle = why_idle(store); !idle.empty() || run.status == RunStatus::running) return idle;
  const auto tasks = store.tasks({run.service, run.task, Target::Kind::task});
  return tasks.empty() ? "" : tasks.front().problem;
}

std::vector<Run> attempts_of(const Control& store, RunId id) {
  auto attempts = store.runs({.id = id, .limit = 1000, .with_output = true});
  if (attempts.empty()) throw NotFound(fmt::format("there is no run {}", id));
  std::ranges::sort(attempts, {}, &Run::attempt);
  return attempts;
}

Run wait_for_run(const Control& store, RunId id) {
  // Long enough for a scheduler that is just starting or restarting.
  constexpr auto patience = std::chrono::seconds(2);
  auto last_hope = std::chrono::steady_clock::now();
  while (true) {
    Run run = attempts_of(store, id).back();
    if (is_over(run.status)) return run;
    const auto now = std::chrono::steady_clock::now();
    if (const std::string stuck = why_stuck(store, run); stuck.empty()) {
      last_hope = now;
    } else if (now - last_hope > patience) {
      throw Error(
          fmt::format("gave up waiting for run {}, which stays {}: {}", id, to_string(run.status), stuck));
    }
    flush_output();
    std::this_thread::sleep_for(poll_interval);
  }
}

void show_outlook(const Control& store, const Target& target, const Zone& zone) {
  // Only one trigger has an outlook that is short to tell and quick to find.
  if (const auto found = store.triggers({.target = target, .limit = 2}); found.size() == 1) {
    const TriggerInfo& info = found.front();
    if (const auto next = info.next_fire_time; next && info.state == TriggerState::active) {
      say(fmt::format("Next: {} ({}).", local_time(next, zone), relative_time(*next, store.now())));
    } else if (info.state == TriggerState::complete) {
      say("It will not fire: its schedule has no time left.", Colour::yellow);
    } else if (info.state != TriggerState::active) {
      say(fmt::format("It is {}.", to_string(info.state)), Colour::yellow);
    }
    if (!info.problem.empty()) say("Problem: " + info.problem, Colour::red);
  }
  if (const auto idle = why_idle(store); !idle.empty())
    say("Nothing fires now: " + idle + ".", Colour::yellow);
}

void show_holds(const std::vector<Hold>& holds, std::string_view label, const Zone& zone) {
  for (const Hold& hold : holds) {
    say(fmt::format("{}: {}, by {}{}{}.", label, describe(hold.target), hold.who,
                    hold.until ? ", until " + local_time(hold.until, zone) : "",
                    hold.reason.empty() ? "" : " (" + hold.reason + ")"),
        Colour::yellow);
  }
}

void show_attempt(const Run& run, const Zone& zone) {
  const auto status = status_cell(run.status);
  write_line(fmt::format(
      "{} {}",
      paint(printable(fmt::format("Run {} of {}, attempt {}:", run.id, path_of(run), run.attempt)),
            Colour::bold),
      paint(status.text, status.colour)));
  Table table;
  const auto line = [&](const std::string& label, const std::string& text) {
    if (!text.empty()) table.add({{"  " + label, Colour::dim}, text});
  };
  const auto time = [&](const std::optional<Instant>& instant) {
    return instant ? local_time(instant, zone) : "";
  };
  line("task", run.task);
  line("scheduled", time(run.scheduled_time));
  line("not before", time(run.queued_until));
  line("started", time(run.started_time));
  if (run.started_time && run.finished_time) line("took", roughly(*run.finished_time - *run.started_time));
  for (const auto& [name, value] : run.params)
    line("param", fmt::format("{}={}", name, abridged(value, 300)));
  line("key", run.key);
  line("rule", run.rule);
  if (run.missed > 0) line("skipped", counted(run.missed, "time"));
  line("node", run.node);
  line("message", run.message);
  table.print();
  if (run.output.empty()) return;
  std::string output = printable_lines(run.output);
  if (output.ends_with('\n')) output.pop_back();
  say("  output", Colour::dim);
  write_line(output);
}

}  // namespace detent::cli
