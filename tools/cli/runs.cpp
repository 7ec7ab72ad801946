#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace detent::cli {
namespace {

std::string run_note(const Run& run) {
  std::vector<std::string> parts;
  if (run.attempt > 1) parts.push_back(fmt::format("attempt {}", run.attempt));
  if (run.missed > 0) parts.push_back(counted(run.missed, "time"));
  if (!run.rule.empty() && run.rule != to_string(MisfireRule::grace)) parts.push_back(run.rule);
  std::vector<std::string> params;
  for (const auto& [name, value] : run.params) {
    if (!name.starts_with("DETENT_")) params.push_back(fmt::format("{}={}", name, value));
  }
  if (!params.empty()) parts.push_back(abridged(fmt::to_string(fmt::join(params, " ")), 60));
  if (!run.message.empty()) parts.push_back(abridged(run.message, 100));
  return fmt::to_string(fmt::join(parts, "; "));
}

class RunsCommand : public StoreCommand {
 public:
  About about() const override {
    return {"runs",
            "Show the history, newest first, or one run with its output",
            {"detent runs backup --failed --since '2d ago'", "detent runs --id 42", "detent runs --follow"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::optional);
    syntax.number("--id", "One run: each attempt, with its output", query_.id, RunId{1});
    declare_list(syntax, "--status", "STATUS",
                 "Only queued, running, succeeded, failed, timed_out, cancelled, interrupted or skipped",
                 [this](std::string_view word) { query_.statuses.push_back(parse_run_status(word)); });
    syntax.flag("--failed", "Only runs whose last attempt failed, timed out or was interrupted", failed_);
    syntax.text("--since", "TIME", "Only those scheduled from then on: ISO 8601, or '2h ago'", since_);
    syntax.text("--until", "TIME", "Only those scheduled before then", until_);
    syntax.flag("--output", "Show each run in full, with its output", query_.with_output);
    syntax.flag("-f,--follow", "Show the latest few, then each run as it ends", follow_);
    paging_.declare(syntax);
    declare_zone(syntax);
  }

  Exit execute_on(Control& store) override {
    select(store);
    if (failed_) {
      query_.last_attempts = true;
      query_.statuses.insert(query_.statuses.end(),
                             {RunStatus::failed, RunStatus::timed_out, RunStatus::interrupted});
    }
    if (!since_.empty()) query_.since = parse_past_time("--since", since_, zone(), store.now());
    if (!until_.empty()) query_.until = parse_past_time("--until", until_, zone(), store.now());

    if (query_.id) {
      query_.with_output = true;
      if (follow_) wait_for_run(store, *query_.id);
      for (const Run& run : attempts_of(store, *query_.id)) show(run);
    } else if (follow_) {
      follow(store);
    } else {
      list(store);
    }
    return Exit::success;
  }

  /// A number that names no trigger or task is taken for a run.
  void select(const Control& store) {
    try {
      // Not the resolved one, which for a task with one trigger of its name would leave out runs fired by
      // hand.
      selection_.resolve(store);
      query_.target = selection_.target();
    } catch (const NotFound&) {
      if (!query_.id) query_.id = to_integer(selection_.target().name);
      if (!query_.id) throw;
    }
  }

  void show(const Run& run) {
    if (json_) {
      print_json(run, zone());
    } else if (query_.with_output) {
      if (shown_ > 0) say("");
      show_attempt(run, zone());
    } else {
      const auto& start = run.started_time;
      table_.add({run.id, local_time(run.scheduled_time, zone()), path_of(run), status_cell(run.status),
                  start ? roughly(std::max(*start - run.ready_time, Duration())) : "-",
                  start && run.finished_time ? roughly(*run.finished_time - *start) : "-", run_note(run)});
    }
    ++shown_;
  }

  void list(const Control& store) {
    const auto fetch = [&](std::int64_t count, std::optional<std::int64_t> cursor) {
      query_.limit = count;
      query_.before = cursor;
      return store.runs(query_);
    };
    const bool more = paging_.each(json_, fetch, [&](const Run& run) { show(run); });
    table_.print();
    if (json_) return;
    if (shown_ == 0) say("There are no such runs.");
    if (more) say(fmt::format("These are the latest {}; --limit or --all shows more.", shown_));
    const auto start = more ? std::nullopt : store.history_start(query_.target);
    if (start && query_.since < start)
      say(fmt::format("History before {} has been pruned, but for failures.", local_time(start, zone())));
  }

  /// A record keeps its cursor when it ends, so those that were live when first seen are looked at again.
  [[noreturn]] void follow(const Control& store) {
    RunQuery fresh = query_;
    fresh.statuses.clear();
    fresh.last_attempts = false;
    fresh.limit = 1;
    const auto latest = store.runs(fresh);
    fresh.after = latest.empty() ? 0 : latest.front().cursor;
    fresh.limit = 1000;

    std::map<std::int64_t, RunId> pending = live_runs(store);
    std::erase_if(pending, [&](const auto& entry) { return entry.first > fresh.after; });
    RunQuery recent = query_;
    recent.before = *fresh.after + 1;
    recent.limit = std::min(paging_.limit(false), fresh.limit);
    const auto backlog = store.runs(recent);
    for (const Run& run : std::vector(backlog.rbegin(), backlog.rend())) {
      if (!pending.contains(run.cursor)) show(run);
    }

    while (true) {
      const auto runs = store.runs(fresh);
      for (const Run& run : runs) {
        fresh.after = run.cursor;
        if (!is_over(run.status)) pending[run.cursor] = run.id;
        show_if_wanted(store, run);
      }
      if (!pending.empty()) show_ended(store, pending);
      table_.print();
      flush_output();
      if (std::ssize(runs) < fresh.limit) std::this_thread::sleep_for(2 * poll_interval);
    }
  }

  /// By cursor.
  std::map<std::int64_t, RunId> live_runs(const Control& store) const {
    RunQuery query{.target = query_.target,
                   .statuses = {RunStatus::queued, RunStatus::running},
                   .since = query_.since,
                   .until = query_.until,
                   .limit = 1'000'000};
    std::map<std::int64_t, RunId> live;
    for (const Run& run : store.runs(query)) live[run.cursor] = run.id;
    return live;
  }

  void show_ended(const Control& store, std::map<std::int64_t, RunId>& pending) {
    const auto live = live_runs(store);
    std::erase_if(pending, [&](const auto& entry) {
      if (live.contains(entry.first)) return false;
      for (const Run& run : store.runs({.id = entry.second, .with_output = query_.with_output})) {
        if (run.cursor == entry.first) show_if_wanted(store, run);
      }
      return true;
    });
  }

  void show_if_wanted(const Control& store, const Run& run) {
    const auto& wanted = query_.statuses;
    if (!(wanted.empty() ? is_over(run.status) : std::ranges::contains(wanted, run.status))) return;
    if (!query_.last_attempts || attempts_of(store, run.id).back().attempt == run.attempt) show(run);
  }

  Selection selection_;
  RunQuery query_;
  Paging paging_{20};
  std::string since_;
  std::string until_;
  bool failed_ = false;
  bool follow_ = false;

  Table table_{{"RUN", "SCHEDULED", "NAME", "STATUS", "LATE", "TOOK", "NOTE"}, {5, 0, 0, 9, 5, 5}};
  std::int64_t shown_ = 0;
};

}  // namespace

void add_runs(Commands& commands) { commands.push_back(std::make_unique<RunsCommand>()); }

}  // namespace detent::cli
