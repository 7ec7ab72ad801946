#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"
#include "report/upcoming.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace detent::cli {
namespace {

/// What needs a person's attention, gathered to be shown below a table.
class Problems {
 public:
  void add(const std::string& subject, const std::string& problem) {
    constexpr std::size_t most = 20;
    if (problem.empty()) return;
    if (lines_.size() < most) {
      lines_.push_back(fmt::format("Problem with {}: {}", subject, problem));
    } else {
      ++left_out_;
    }
  }

  /// With those of the store itself. In JSON they go to standard error.
  void show(const Control& store, const Target& target, bool json) {
    if (left_out_ > 0) lines_.push_back(fmt::format("... and {} more.", left_out_));
    for (const auto& service : store.services()) {
      if (!target.service.empty() && target.service != service.name) continue;
      for (const std::string& problem : service.problems)
        lines_.push_back(fmt::format("Problem with service {}: {}", service.name, problem));
      if (service.load_error.empty()) continue;
      lines_.push_back(
          fmt::format("Problem with {}: it was refused, and the old schedule goes on", service.file));
      for (const std::string_view error : split(service.load_error, "\n"))
        lines_.push_back(fmt::format("  {}", error));
    }
    if (json) {
      for (const auto& line : lines_) remark(line);
      return;
    }
    const std::string idle = why_idle(store);
    if (!lines_.empty() || !idle.empty()) say("");
    for (const auto& line : lines_) say(line, Colour::red);
    if (!idle.empty()) say("Nothing fires now: " + idle + ".", Colour::yellow);
  }

 private:
  std::vector<std::string> lines_;
  std::int64_t left_out_ = 0;
};

std::string params_words(const Params& params) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : params) pairs.push_back(name + "=" + abridged(value, 60));
  return fmt::to_string(fmt::join(pairs, ", "));
}

class ListCommand : public StoreCommand {
 public:
  About about() const override {
    return {"list",
            "Show triggers with their next times, or one in full",
            {"detent list", "detent list billing/nightly", "detent list --problems"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::optional);
    declare_list(syntax, "--state", "STATE", "Only active, paused, complete, uninstalled, removed or invalid",
                 [this](std::string_view word) { query_.states.push_back(parse_trigger_state(word)); });
    syntax.text("--search", "TEXT", "Only those with this in the trigger's or the task's name",
                query_.search);
    syntax.flag("--problems", "Only the invalid, the unrunnable and those that last failed", query_.troubled);
    syntax.flag("--tasks", "Show tasks in place of triggers", tasks_);
    paging_.declare(syntax);
    declare_zone(syntax);
  }

  Exit execute_on(Control& store) override {
    if (tasks_ && is_filtered())
      throw InvalidInput("--state, --search and --problems do not go with --tasks");
    query_.target = selection_.resolve(store);
    if (tasks_) {
      list_tasks(store);
    } else {
      list_triggers(store);
    }
    problems_.show(store, query_.target, json_);
    return Exit::success;
  }

  bool is_filtered() const { return !query_.states.empty() || !query_.search.empty() || query_.troubled; }

  void list_triggers(const Control& store) {
    TriggerQuery query = query_;
    if (query.states.empty() && !selection_.has_name() && !paging_.all() && !json_) {
      using enum TriggerState;
      query.states = {active, paused, complete, uninstalled, invalid};
    }
    const auto fetch = [&](std::int64_t count, std::optional<std::int64_t> cursor) {
      query.limit = count;
      query.after = cursor.value_or(0);
      return store.triggers(query);
    };
    if (json_) {
      paging_.each(json_, fetch, [&](const TriggerInfo& info) { print_json(info, zone()); });
      return;
    }
    if (selection_.has_name()) {
      if (const auto found = fetch(2, {}); found.size() == 1) return show_in_full(store, found.front());
    }

    Table table({"NAME", "TASK", "STATE", "NEXT", "LAST", "FIRES", "SCHEDULE"});
    std::set<std::string> tasks_shown;
    const bool more = paging_.each(json_, fetch, [&](const TriggerInfo& info) {
      const Trigger& trigger = info.trigger;
      const std::string path = path_of(trigger.service, trigger.name);
      table.add({path, trigger.task, state_cell(info.state),
                 local_time(info.next_fire_time ? info.next_fire_time : info.held_time, zone()),
                 info.last_status ? status_cell(*info.last_status) : "-", info.fire_count,
                 schedule_words(trigger, zone())});
      problems_.add(path, info.problem);
      tasks_shown.insert(path_of(trigger.service, trigger.task));
    });
    if (!more && !is_filtered()) add_tasks_without_triggers(store, tasks_shown, table);
    table.print();
    if (tasks_shown.empty()) say(is_filtered() ? "No trigger matches." : "There are no triggers.");
    if (more)
      say(fmt::format("These are the first {}; --all shows the rest, and --problems those in trouble.",
                      paging_.limit(json_)));
  }

  void add_tasks_without_triggers(const Control& store, std::set<std::string>& shown, Table& table) {
    for (const auto& info : store.tasks(query_.target)) {
      const std::string path = path_of(info.task.service, info.task.name);
      if (!shown.insert(path).second) continue;
      table.add({path, info.task.name, "-", "-", "-", "-", {"only by hand", Colour::dim}});
      problems_.add(path, info.problem);
    }
  }

  void show_in_full(const Control& store, const TriggerInfo& info) {
    const Trigger& trigger = info.trigger;
    const Instant now = store.now();
    Table table;
    const auto line = [&](const char* label, Table::Cell value) {
      if (!value.text.empty()) table.add({{label, Colour::bold}, std::move(value)});
    };
    const auto when = [&](const std::optional<Instant>& time) {
      return time ? fmt::format("{} ({})", local_time(time, zone()), relative_time(*time, now)) : "";
    };
    line("Trigger", path_of(trigger.service, trigger.name));
    line("About", trigger.description);
    line("State", state_cell(info.state));
    line("Schedule", trigger.schedule);
    line("Meaning", schedule_words(trigger, zone()));
    line("Zone", trigger.zone);
    line("Start", when(trigger.start));
    line("End", when(trigger.end));
    line("Jitter", trigger.jitter == Duration() ? "" : format_duration(trigger.jitter));
    line("Priority", trigger.priority);
    line("Misfire", to_string(trigger.misfire));
    Params params = trigger.params;
    for (const TaskInfo& found : tasks_of(store, trigger)) {
      const Task& task = found.task;
      line("Task", task.description.empty() ? task.name : task.name + ": " + abridged(task.description, 100));
      line("Runs", abridged(job_words(task), 200));
      params.insert(task.params.begin(), task.params.end());
    }
    line("Parameters", params_words(params));
    line("Fired", fmt::format("{}, with {}", counted(info.fire_count, "time"),
                              counted(info.misfire_count, "misfire")));
    line("Previous", when(info.prev_fire_time));
    if (info.last_status) line("Last run", status_cell(*info.last_status));
    line("Held", when(info.held_time));
    if (info.state != TriggerState::invalid) {
      const char* label = "Next";
      for (const Instant time : report::next_times(info, store.calendars(trigger.service), 5)) {
        line(std::exchange(label, ""), when(time));
      }
    }
    table.print();
    problems_.add(path_of(trigger.service, trigger.name), info.problem);
  }

  /// None, if the trigger has outlived its task or names one that was never there.
  static std::vector<TaskInfo> tasks_of(const Control& store, const Trigger& trigger) {
    try {
      return store.tasks({trigger.service, trigger.task, Target::Kind::task});
    } catch (const NotFound&) {
      return {};
    }
  }

  void list_tasks(const Control& store) {
    const auto tasks = store.tasks(query_.target, 0, paging_.limit(json_));
    const bool more = !store.tasks(query_.target, std::ssize(tasks), 1).empty();
    Table table({"TASK", "STATE", "AT ONCE", "TIMEOUT", "RETRIES", "RUNS"});
    for (const auto& info : tasks) {
      if (json_) {
        print_json(info, zone());
        continue;
      }
      const Task& task = info.task;
      const std::string path = path_of(task.service, task.name);
      const Table::Cell state = info.retiring && !info.paused
                                    ? Table::Cell("retiring", Colour::yellow)
                                    : state_cell(info.paused ? TriggerState::paused : TriggerState::active);
      table.add(
          {path, state, task.concurrency == Task::unlimited ? "unlimited" : std::to_string(task.concurrency),
           task.timeout ? format_duration(*task.timeout) : "-", task.retries, abridged(job_words(task), 80)});
      problems_.add(path, info.problem);
    }
    table.print();
    if (json_) return;
    if (tasks.empty()) say("There are no tasks.");
    if (more) say(fmt::format("These are the first {}; --all shows the rest.", tasks.size()));
  }

  Selection selection_;
  TriggerQuery query_;
  Paging paging_{100};
  bool tasks_ = false;
  Problems problems_;
};

class WhyCommand : public StoreCommand {
 public:
  About about() const override {
    return {"why", "Explain why something ran, did not run, or is waiting", {"detent why backup"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::required);
    declare_zone(syntax);
  }

  Exit execute_on(Control& store) override {
    const Explanation explanation = store.why(selection_.target(), zone());
    if (json_) {
      print_json(explanation);
      return Exit::success;
    }
    say(explanation.subject, Colour::bold);
    Table table;
    for (const auto& [topic, text] : explanation.lines) {
      const bool bad = topic == "problem" || topic == "last failure";
      std::string label = "  " + topic;
      for (const std::string_view line : split(text, "\n")) {
        table.add({{std::exchange(label, ""), bad ? Colour::red : Colour::dim}, line});
      }
    }
    table.print();
    return Exit::success;
  }

  Selection selection_;
};

}  // namespace

void add_list_and_why(Commands& commands) {
  commands.push_back(std::make_unique<ListCommand>());
  commands.push_back(std::make_unique<WhyCommand>());
}

}  // namespace detent::cli
