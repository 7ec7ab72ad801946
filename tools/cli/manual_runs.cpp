#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <fmt/format.h>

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
    return {"redo", "Make a new attempt of a run that is over", {"detent redo 42 --wait"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    declare_run_id(syntax, id_);
    declare_wait(syntax);
  }

  Exit execute_on(Control& store) override {
    store.redo(id_);
    return report(store, id_);
  }

  RunId id_ = 0;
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
    syntax.flag("--dry-run", "Only show the times", dry_run_);
    syntax.flag("--no-wait", "Queue the runs and return", no_wait_);
  }

  Exit execute_on(Control& store) override {
    const Trigger trigger = store.trigger(name_).trigger;
    const Target target(trigger.service, trigger.name, Target::Kind::trigger);
    const Zone zone = Zone::named(trigger.zone);
    const auto [from, to] = period_.read(zone, store.now());
    const auto times = store.missing_times(target, from, to);
    tell(fmt::format("{} has {} to run in that period.", path_of(trigger.service, trigger.name),
                     counted(std::ssize(times), "time")));
    if (dry_run_) show_times(times, zone);
    if (dry_run_ || times.empty()) return Exit::success;

    const auto ids = store.backfill(target, from, to);
    if (ids.empty()) return Exit::success;
    const std::string stuck = why_stuck(store, attempts_of(store, ids.back()).back());
    if (!stuck.empty() || no_wait_) {
      tell(fmt::format("Queued {}{}.", counted(std::ssize(ids), "run"),
                       stuck.empty() ? "" : ", but " + stuck));
      if (json_) {
        for (const RunId id : ids) print_json(attempts_of(store, id).back(), zone);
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

  /// Shows every failure, and every success too unless they come faster than anyone could read.
  Exit watch(const Control& store, const std::vector<RunId>& ids, const Zone& zone) const {
    constexpr std::size_t few = 100;
    std::int64_t unsuccessful = 0;
    std::chrono::steady_clock::time_point last_line;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Run run = wait_for_run(store, ids[i]);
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
