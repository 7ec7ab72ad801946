#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/words.hpp"
#include "report/upcoming.hpp"

#include <detent/clock.hpp>
#include <detent/tasks_file.hpp>
#include <detent/text.hpp>

#include <fmt/format.h>

#include <set>

namespace detent::cli {
namespace {

Table::Cell first_time_cell(const Trigger& trigger, std::span<const NamedCalendar> calendars, Instant now,
                            const Zone& zone) {
  const auto first = report::first_times(trigger, calendars, now, 1);
  if (!first.empty())
    return first.front() < now ? Table::Cell("past", Colour::yellow) : local_time(first.front(), zone);
  const bool follows = Schedule::parse(trigger.schedule).kind() == Schedule::Kind::after;
  return follows ? "-" : Table::Cell("never", Colour::yellow);
}

/// A sentence for each parameter or variable that a command will not find under its own name.
std::set<std::string> variable_notes(const Declaration& declaration) {
  static const std::set<std::string> set_by_shell{"IFS", "LINENO", "OPTIND", "PPID", "PWD", "_"};
  std::set<std::string> notes;
  const auto look_at = [&](const std::string& task, const Params& params) {
    for (const auto& [name, value] : params) {
      const std::string variable = variable_name(name);
      if (set_by_shell.contains(variable)) {
        notes.insert(fmt::format("Task {}: the shell sets ${} itself, so give {} another name.", task,
                                 variable, excerpt(name)));
      } else if (variable != name) {
        notes.insert(fmt::format("Task {}: {} reaches the command as ${}.", task, excerpt(name), variable));
      }
    }
  };
  std::set<std::string_view> commands;
  for (const Task& task : declaration.tasks) {
    if (task.command.empty()) continue;
    commands.insert(task.name);
    look_at(task.name, task.env);
    look_at(task.name, task.params);
  }
  for (const Trigger& trigger : declaration.triggers) {
    if (commands.contains(trigger.task)) look_at(trigger.task, trigger.params);
  }
  return notes;
}

class CheckCommand : public Command {
 public:
  About about() const override {
    return {
        "check", "Check a tasks.xml, and show when each timer would first fire", {"detent check tasks.xml"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("FILE", "The file (default: tasks.xml)", file_, Syntax::Times::optional);
    syntax.flag("--all", fmt::format("Show every timer, not just the first {}", page), all_);
    declare_json(syntax, json_);
  }

  Exit execute() override {
    const Declaration declaration = from_file([&] { return read_tasks_file(file_); });
    if (json_) {
      print_fields({{"file", declaration.file},
                    {"service", declaration.service},
                    {"tasks", std::ssize(declaration.tasks)},
                    {"triggers", std::ssize(declaration.triggers)},
                    {"calendars", std::ssize(declaration.calendars)}});
      return Exit::success;
    }
    show_timers(declaration);
    for (const std::string& note : variable_notes(declaration)) say(note, Colour::yellow);
    say(fmt::format("{} is good: {}, {}{}.", file_, counted(std::ssize(declaration.tasks), "task"),
                    counted(std::ssize(declaration.triggers), "timer"),
                    declaration.calendars.empty()
                        ? ""
                        : ", " + counted(std::ssize(declaration.calendars), "calendar")),
        Colour::green);
    return Exit::success;
  }

 private:
  static constexpr std::size_t page = 50;

  void show_timers(const Declaration& declaration) const {
    const Instant now = Clock().now();
    const Zone zone = Zone::local();
    const auto names = trigger_names(declaration);
    auto calendars = declaration.calendars;
    for (auto& calendar : calendars) calendar.service = declaration.service;

    const std::size_t shown = all_ ? names.size() : std::min(names.size(), page);
    Table table({"TIMER", "TASK", "FIRST", "SCHEDULE"});
    for (std::size_t i = 0; i < shown; ++i) {
      Trigger trigger = declaration.triggers[i];
      trigger.service = declaration.service;
      trigger.name = names[i];
      table.add({trigger.name, trigger.task, first_time_cell(trigger, calendars, now, zone),
                 schedule_words(trigger, zone)});
    }
    table.print();
    if (shown < names.size()) say(fmt::format("... and {} more; --all shows them.", names.size() - shown));
    if (shown > 0) say("");
  }

  std::string file_ = "tasks.xml";
  bool all_ = false;
  bool json_ = false;
};

class NextCommand : public Command {
 public:
  About about() const override {
    return {"next",
            "Explain a schedule, and show its next times",
            {"detent next '0 9 * * MON-FRI' --zone Asia/Shanghai",
             "detent next 'every month' --after 2027-01-31T09:00 --count 3"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("SCHEDULE", "A cron expression, 'every 5m', 'daily 09:00' and so on", schedule_);
    declare_zone(syntax, "The schedule's zone (default: the machine's)", zone_);
    syntax.text("--after", "TIME", "Show the times later than this (default: now)", after_);
    syntax.number("--count", "How many (default: 5)", count_, 1, 1'000'000);
    declare_json(syntax, json_);
  }

  Exit execute() override {
    const Schedule schedule = Schedule::parse(schedule_);
    const Zone zone = zone_ ? *zone_ : Zone::local();
    const Instant now = std::chrono::floor<std::chrono::seconds>(Clock().now());
    const Instant after = parse_time("--after", after_, zone, now);
    const auto times = report::next_times(schedule, zone, after, count_);
    if (json_) {
      for (const Instant time : times) print_fields({{"time", format_instant(time, zone)}});
      return Exit::success;
    }
    say(fmt::format("{} ({})", schedule.describe(), zone.name()), Colour::bold);
    Table table;
    for (const Instant time : times) {
      table.add({format_local(time, zone), {after == now ? relative_time(time, now) : "", Colour::dim}});
    }
    table.print();
    if (schedule.kind() == Schedule::Kind::after || schedule.kind() == Schedule::Kind::fixed_delay) {
      say("Its times depend on when runs end.");
    } else if (schedule.counts_from_startup()) {
      say("Its times count from each start of the scheduler.");
    } else if (std::ssize(times) < count_) {
      say(times.empty() ? "It has no time after " + format_local(after, zone) + "."
                        : "It has no more times.");
    }
    return Exit::success;
  }

 private:
  std::string schedule_;
  std::optional<Zone> zone_;
  std::string after_ = "now";
  int count_ = 5;
  bool json_ = false;
};

}  // namespace

void add_check_and_next(Commands& commands) {
  commands.push_back(std::make_unique<CheckCommand>());
  commands.push_back(std::make_unique<NextCommand>());
}

}  // namespace detent::cli
