#include <detent/tasks_file.hpp>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "elements.hpp"
#include "grammar.hpp"
#include "values.hpp"

namespace detent::xml {
namespace {

/// The names of one kind of definition. A name may be used before it is declared.
class NameTable {
 public:
  explicit NameTable(std::string_view kind) : kind_(kind) {}

  void declare(const std::string& name, int line, Errors& errors) {
    if (name.empty()) return;
    if (const auto [first, added] = lines_.emplace(name, line); !added) {
      errors.add(line, fmt::format("duplicate {} '{}'; the first is on line {}", kind_, name, first->second));
    }
  }

  void use(const std::string& name, int line) {
    if (!name.empty() && !lines_.contains(name)) early_uses_.emplace_back(name, line);
  }

  void report_unknown(Errors& errors) const {
    // A suggestion looks at every name, so a huge file gets one only for its first errors.
    constexpr std::size_t most_comparisons = 10'000'000;  // Of bytes.
    std::size_t comparisons = 0;
    std::vector<std::string> known;
    for (const auto& [name, line] : early_uses_) {
      if (lines_.contains(name)) continue;
      if (known.empty()) {
        for (const auto& declared : lines_) known.push_back(declared.first);
      }
      const std::string cure = comparisons < most_comparisons ? suggestion(name, known) : "";
      comparisons += known.size() * name.size();
      errors.add(line, fmt::format("unknown {} '{}'{}", kind_, name, cure));
    }
  }

  int line_of(const std::string& name) const { return lines_.at(name); }

 private:
  std::string_view kind_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::string, int> lines_{&memory_};
  std::vector<std::pair<std::string, int>> early_uses_;
};

/// Gathers a file's definitions, and checks what concerns more than one of them.
class TasksReader {
 public:
  TasksReader(const std::filesystem::path& file, const std::vector<std::string>* classes)
      : errors_(file), classes_(classes) {
    // Links are not resolved: a deployment may point one at a new folder.
    const std::filesystem::path absolute = std::filesystem::absolute(file).lexically_normal();
    declaration_.file = absolute;
    defaults_.folder = absolute.parent_path();
  }

  Declaration read(std::istream& text) && {
    const auto take = [this](const Node& element, std::size_t depth) {
      if (depth == 1) add(element);
      return depth == 1;
    };
    Node root = parse(text, {[this](const Node& opened, std::string_view) { start(opened); }, take}, errors_);
    root.children.clear();  // They were checked at the start; text is known only now.
    check_root(root, errors_);

    tasks_.report_unknown(errors_);
    calendars_.report_unknown(errors_);
    if (errors_.count() == 0) check_calendar_bases();
    if (errors_.count() == 0) check_timers_params();
    if (const auto cycle = find_cycle(followers_)) {
      errors_.add(follower_lines_[cycle->trigger], "<after> timers form a cycle: " + cycle->path);
    }
    errors_.throw_if_any();
    return std::move(declaration_);
  }

 private:
  void start(const Node& root) {
    check_root(root, errors_);
    read_option(root, "service", errors_, [&](std::string_view name) {
      validate_name("service", name);
      defaults_.service = name;
    });
    read_option(root, "zone", errors_,
                [&](std::string_view name) { defaults_.zone = parse_zone_name(name); });
    declaration_.service = defaults_.service;
  }

  void add(const Node& element) {
    if (++definitions_ > limits::file_definitions) {
      errors_.fail(element.line, fmt::format("over the limit of {} tasks, timers and calendars in one file",
                                             limits::file_definitions));
    }
    if (element.name == "timer") return add_timer(element);
    if (element.name == "task") return add_task(element);
    if (element.name == "calendar") return add_calendar(element);
    check_definition(element, errors_);
  }

  void add_task(const Node& element) {
    const Task& task = declaration_.tasks.emplace_back(read_task(element, defaults_, errors_));
    tasks_.declare(task.name, element.line, errors_);
    if (classes_ && !task.class_name.empty() && !std::ranges::contains(*classes_, task.class_name)) {
      errors_.add(element.find("class")->line, fmt::format("class '{}' is not registered{}", task.class_name,
                                                           suggestion(task.class_name, *classes_)));
    }
  }

  void add_timer(const Node& element) {
    Timer timer = read_timer(element, defaults_, schedules_, errors_);
    timers_.declare(timer.trigger.name, element.line, errors_);
    tasks_.use(timer.trigger.task, timer.task_line);
    use_calendars(element.find("calendar"));
    if (timer.after) {
      if (timer.after->service.empty() && timer.after->task != "*") {
        tasks_.use(timer.after->task, timer.schedule_line);
      }
      followers_.push_back(timer.trigger);
      follower_lines_.push_back(timer.schedule_line);
    }
    if (const Trigger& trigger = timer.trigger; trigger.zone.empty() && (trigger.start || trigger.end)) {
      declaration_.written_periods.push_back({declaration_.triggers.size(),
                                              std::string(element.text_of("start")),
                                              std::string(element.text_of("end"))});
    }
    if (!timer.trigger.params.empty()) lines_with_params_.push_back(element.line);
    declaration_.triggers.push_back(std::move(timer.trigger));
  }

  void add_calendar(const Node& element) {
    const auto& calendar = declaration_.calendars.emplace_back(read_calendar(element, defaults_, errors_));
    calendars_.declare(calendar.name, element.line, errors_);
    use_calendars(element.find("base"));
  }

  void use_calendars(const Node* names) {
    if (!names) return;
    for (const std::string& name : list_items(names->text)) calendars_.use(name, names->line);
  }

  /// Finds calendars that build on themselves. It needs every calendar to be sound otherwise.
  void check_calendar_bases() {
    std::unordered_map<std::string_view, std::string> rules;
    for (const NamedCalendar& calendar : declaration_.calendars) rules.emplace(calendar.name, calendar.rules);
    const auto lookup = [&](std::string_view name) {
      const auto found = rules.find(name);
      return found == rules.end() ? std::nullopt : std::optional(found->second);
    };
    for (const NamedCalendar& calendar : declaration_.calendars) {
      errors_.check(calendars_.line_of(calendar.name), [&] { Calendar::named(calendar.name, lookup); });
    }
  }

  /// Finds parameters that could not reach their task's job. It needs every timer's task to exist.
  void check_timers_params() {
    std::unordered_map<std::string_view, const Task*> tasks;
    for (const Task& task : declaration_.tasks) tasks.emplace(task.name, &task);
    auto line = lines_with_params_.begin();
    for (const Trigger& trigger : declaration_.triggers) {
      if (trigger.params.empty()) continue;
      errors_.check(*line++, [&] { validate_params_for(*tasks.at(trigger.task), trigger.params); });
    }
  }

  Errors errors_;
  const std::vector<std::string>* classes_;
  FileDefaults defaults_;
  ScheduleCache schedules_;
  Declaration declaration_;
  std::size_t definitions_ = 0;
  NameTable tasks_{"task"};
  NameTable timers_{"timer"};
  NameTable calendars_{"calendar"};
  std::vector<Trigger> followers_;  ///< The timers with an `after` schedule.
  std::vector<int> follower_lines_;
  std::vector<int> lines_with_params_;  ///< Of the timers that have some.
};

}  // namespace
}  // namespace detent::xml

namespace detent {

Declaration read_tasks_file(std::istream& text, const std::filesystem::path& file,
                            const std::vector<std::string>* classes) {
  return xml::TasksReader(file, classes).read(text);
}

Declaration read_tasks_file(const std::filesystem::path& file, const std::vector<std::string>* classes) {
  std::string version = file_version(file);
  std::ifstream text = xml::open_input(file, limits::xml_bytes);
  Declaration declaration = read_tasks_file(text, file, classes);
  declaration.file_version = std::move(version);
  return declaration;
}

std::string file_version(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "missing";
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace detent
