#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace detent::cli {
namespace {

void declare_run_id(Syntax& syntax, RunId& id) {
  const auto read = [&id](const std::string& text) {
    id = parse_integer(text, 1, std::numeric_limits<RunId>::max());
  };
  syntax.value("RUN", "", "A run's number, as 'detent runs' shows it", read, Syntax::Times::required);
}

/// A command that queues one run, and may wait for it.
class QueueCommand : public StoreCommand {
 protected:
  void declare_wait(Syntax& syntax) {
    syntax.flag("--wait", "Wait for it, show its output, and exit with 1 unless it succeeds", wait_);
  }

  bool waits() const { return wait_; }

  Exit report(const Control& store, RunId id) const {
    Run run = attempts_of(store, id).back();
    if (!json_) {
      say(fmt::format("Queued run {} of {}{}.", id, path_of(run),
                      run.attempt > 1 ? fmt::format(", attempt {}", run.attempt) : ""));
    }
    if (wait_) run = wait_for_run(store, id);
    if (json_) {
      print_json(run, zone());
    } else if (wait_) {
      show_attempt(run, zone());
    } else if (const auto stuck = why_stuck(store, run); !stuck.empty() && !is_over(run.status)) {
      say("It has to wait: " + stuck + ".", Colour::yellow);
    }
    return !wait_ || run.status == RunStatus::succeeded ? Exit::success : Exit::failure;
  }

 private:
  bool wait_ = false;
};

class FireCommand : public QueueCommand {
 public:
  About about() const override {
    return {"fire",
            "Run a task or a trigger now; its schedule stays as it is",
            {"detent fire report --param region=west --wait"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::required);
    syntax.pairs("--param", "A parameter for this run", params_);
    declare_wait(syntax);
  }

  Exit execute_on(Control& store) override { return report(store, store.fire(selection_.target(), params_)); }

  Selection selection_;
  Params params_;
};

class RedoCommand : public QueueCommand {
 public:
  About about() const override {
    return {"redo",
            "Make a new attempt of a run that is over, or of each that failed",
            {"detent redo 42 --wait", "detent redo --failed payout --since '2d ago' --dry-run"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("RUN",
                    "A run's number, as 'detent runs' shows it; with --failed, a [SERVICE/]NAME or nothing",
                    subject_, Syntax::Times::optional);
    syntax.flag("--again", "Redo the run although it succeeded", again_);
    syntax.flag("--failed", "Redo each run whose last attempt failed", failed_);
    syntax.text("--since", "TIME", "With --failed: those scheduled from then on", since_);
    syntax.flag("--dry-run", "With --failed: only show them", dry_run_);
    declare_wait(syntax);
    declare_zone(syntax);
  }

  Exit execute_on(Control& store) override {
    if (failed_) return redo_failed(store);
    if (subject_.empty() || dry_run_ || !since_.empty())
      throw InvalidInput("give a RUN, or --failed with --since");
    const RunId id =
        from_option("RUN", [&] { return parse_integer(subject_, 1, std::numeric_limits<RunId>::max()); });
    store.redo(id, again_ ? IfSucceeded::again : IfSucceeded::refuse);
    return report(store, id);
  }

  Exit redo_failed(Control& store) const {
    if (since_.empty() || again_) throw InvalidInput("--failed needs --since, and does not go with --again");
    const Target target = subject_.empty() ? Target::all() : Target(subject_);
    const Instant since = parse_past_time("--since", since_, zone(), store.now());
    const auto runs = dry_run_ ? store.failed_runs(target, since) : store.redo_failed(target, since);
    for (const Run& run : runs) {
      json_ ? print_json(run, zone())
            : say(fmt::format("run {}  {}  {}  {}", run.id, local_time(run.scheduled_time, zone()),
                              path_of(run), abridged(run.message, 100)));
    }
    if (!json_)
      say(fmt::format("{} {}.", dry_run_ ? "Would redo" : "Queued a new attempt of",
                      counted(std::ssize(runs), "run")));
    if (dry_run_ || !waits()) return Exit::success;
    const auto failures = std::ranges::count_if(
        runs, [&](const Run& run) { return wait_for_run(store, run.id).status != RunStatus::succeeded; });
    if (!json_) say(fmt::format("Done: {} of {} succeeded.", std::ssize(runs) - failures, runs.size()));
    return failures == 0 ? Exit::success : Exit::failure;
  }

  std::string subject_;
  std::string since_;
  bool again_ = false;
  bool failed_ = false;
  bool dry_run_ = false;
};

class CancelCommand : public StoreCommand {
 public:
  About about() const override {
    return {"cancel", "Cancel a queued run, or stop a running one", {"detent cancel 42"}};
  }

 private:
  void declare_own(Syntax& syntax) override { declare_run_id(syntax, id_); }

  Exit execute_on(Control& store) override {
    const bool in_time = store.cancel(id_);
    if (json_) {
      print_fields({{"id", id_}, {"in_time", in_time}});
    } else {
      say(in_time ? fmt::format("Cancelled run {} before it started.", id_)
                  : fmt::format("Told run {} to stop.", id_));
    }
    return Exit::success;
  }

  RunId id_ = 0;
};

class BackfillCommand : public StoreCommand {
 public:
  About about() const override {
    return {"backfill",
            "Run a trigger's past times that did not run, in order",
            {"detent backfill report --from 2027-01-01 --to now --dry-run"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NAME", "[SERVICE/]NAME of a trigger; times are in its zone", name_);
    period_.declare(syntax);
    syntax.flag("--failed", "Also redo the times that failed", options_.failed);
    syntax.flag("--again", "Also run the times that an operator skipped, or of which history cannot tell",
                options_.again);
    syntax.flag("--dry-run", "Only show the times", dry_run_);
    syntax.flag("--no-wait", "Queue the runs and return", no_wait_);
  }

  Exit execute_on(Control& store) override {
    const Trigger trigger = store.trigger(name_).trigger;
    const Target target(trigger.service, trigger.name, Target::Kind::trigger);
    const Zone zone = Zone::named(trigger.zone);
    const auto [from, to] = period_.read(zone, store.now());
    const auto times = store.missing_times(target, from, to, options_);
    tell(fmt::format("{} has {} to run in that period.", path_of(trigger.service, trigger.name),
                     counted(std::ssize(times), "time")));
    if (dry_run_) show_times(times, zone);
    if (dry_run_ || times.empty()) return Exit::success;

    const auto ids = store.backfill(target, from, to, options_);
    if (ids.empty()) return Exit::success;
    const std::string stuck = why_stuck(store, {.service = trigger.service, .task = trigger.task});
    if (!stuck.empty() || no_wait_) {
      tell(fmt::format("Queued {}{}.", counted(std::ssize(ids), "run"),
                       stuck.empty() ? "" : ", but " + stuck));
      if (json_) {
        for (const RunId id : ids) {
          for (const Run& run : store.runs({.id = id, .limit = 1})) print_json(run, zone);
        }
      }
      return Exit::success;
    }
    tell(fmt::format("Queued {}. Ctrl-C stops the watching, not the runs.", counted(std::ssize(ids), "run")));
    return watch(store, ids, zone);
  }

  void tell(const std::string& text) const { json_ ? remark(text) : say(text); }

  void show_times(const std::vector<Instant>& times, const Zone& zone) const {
    for (const Instant time : times) {
      json_ ? print_fields({{"time", format_instant(time, zone)}}) : say(format_local(time, zone));
    }
  }

  std::map<RunId, Run> successes_from(const Control& store, RunId first) const {
    std::map<RunId, Run> found;
    for (Run& run : store.runs(
             {.statuses = {RunStatus::succeeded}, .after = first - 1, .limit = 200, .with_output = json_}))
      found.emplace(run.id, std::move(run));
    return found;
  }

  /// Shows every failure, and every success too unless they come faster than anyone could read.
  Exit watch(const Control& store, const std::vector<RunId>& ids, const Zone& zone) const {
    constexpr std::size_t few = 100;
    std::int64_t unsuccessful = 0;
    std::chrono::steady_clock::time_point last_line;
    std::map<RunId, Run> successes;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      // A page at a time, since one query takes longer than a quick run.
      if (!successes.contains(ids[i])) successes = successes_from(store, ids[i]);
      Run run;
      try {
        run = successes.contains(ids[i]) ? successes.at(ids[i]) : wait_for_run(store, ids[i]);
      } catch (const NotFound&) {
        // It has been pruned already, which a failure would not have been.
        continue;
      }
      const bool succeeded = run.status == RunStatus::succeeded;
      if (!succeeded) ++unsuccessful;
      const auto now = std::chrono::steady_clock::now();
      if (json_) {
        print_json(run, zone);
      } else if (!succeeded || ids.size() <= few || now - last_line > std::chrono::seconds(1)) {
        say(fmt::format("[{}/{}] {}  run {} {}{}{}", i + 1, ids.size(), local_time(run.scheduled_time, zone),
                        run.id, to_string(run.status), run.message.empty() ? "" : ": ",
                        abridged(run.message, 100)),
            succeeded ? Colour::plain : Colour::red);
        last_line = now;
      }
    }
    tell(fmt::format("Done: {} of {} succeeded.", std::ssize(ids) - unsuccessful, ids.size()));
    return unsuccessful == 0 ? Exit::success : Exit::failure;
  }

  std::string name_;
  Period period_;
  BackfillOptions options_;
  bool dry_run_ = false;
  bool no_wait_ = false;
};

}  // namespace

void add_manual_runs(Commands& commands) {
  commands.push_back(std::make_unique<FireCommand>());
  commands.push_back(std::make_unique<RedoCommand>());
  commands.push_back(std::make_unique<CancelCommand>());
  commands.push_back(std::make_unique<BackfillCommand>());
}

}  // namespace detent::cli
