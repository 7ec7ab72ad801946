#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>

#include "elements.hpp"
#include "field_elements.hpp"
#include "grammar.hpp"
#include "values.hpp"

// A schedule's text is stored, and a change in it replans the trigger. So what is written here must stay the
// same from release to release, and whatever the file's spacing.

namespace detent::xml {
namespace {

std::string duration_text(std::string_view text) { return format_duration(parse_duration(text)); }

std::string as_written(const Node& node, Errors&) { return one_line(node.text); }
std::string daily_text(const Node& node, Errors&) { return "daily " + one_line(node.text); }
std::string at_text(const Node& node, Errors&) { return "at " + one_line(node.text); }
std::string interval_text(const Node& node, Errors&) { return "every " + duration_text(trim(node.text)); }
std::string calendar_interval_text(const Node& node, Errors&) {
  return "every " + lower(one_line(node.text));
}
std::string fixed_delay_text(const Node& node, Errors&) {
  return duration_text(trim(node.text)) + " after each run";
}

std::string window_text(const Node& node, Errors&) {
  for (const char* name : {"every", "from", "to"}) {
    if (node.text_of(name).empty()) throw InvalidInput(fmt::format("<daily-window> needs '{}'", name));
  }
  const std::string days = lower(one_line(node.text_of("on")));
  return fmt::format("every {} from {} to {}{}{}", duration_text(node.text_of("every")),
                     one_line(node.text_of("from")), one_line(node.text_of("to")), days.empty() ? "" : " on ",
                     days);
}

std::string after_text(const Node& node, Errors& errors) {
  const std::string_view task = trim(one_value(node, {"task", "ref"}, errors));
  if (task.empty()) throw InvalidInput(R"(<after> needs a task: <after task="backup" outcome="succeeded"/>)");
  if (node.find("outcome") && node.find("status")) throw InvalidInput("<after> has both outcome and status");
  const Node* written = node.find(node.find("status") ? "status" : "outcome");
  const std::string outcome = written ? lower(trim(written->text)) : "succeeded";
  // The schedule would take any other word for the end of the task's name.
  if (outcome != "succeeded" && outcome != "failed" && outcome != "finished") {
    throw InvalidInput(fmt::format("the outcome '{}' is not one of succeeded, failed and finished", outcome));
  }
  return fmt::format("after {} {}", task, outcome);
}

/// An element that says when a timer fires.
struct ScheduleForm {
  std::string_view name;
  std::string (*text)(const Node&, Errors&);
  std::optional<Schedule::Kind> kind;
  std::string_view example;
  bool takes_delay = false;
  bool takes_count = false;
};

constexpr std::array<ScheduleForm, 9> schedule_forms{{
    {"cron", as_written, Schedule::Kind::cron, "0 9 * * MON-FRI"},
    {"daily", daily_text, Schedule::Kind::cron, "09:00"},
    {"at", at_text, Schedule::Kind::at, "2027-03-01T09:00:00Z"},
    {"repeat-interval", interval_text, Schedule::Kind::interval, "5m", true, true},
    {"calendar-interval", calendar_interval_text, Schedule::Kind::calendar_interval, "2 weeks", true, true},
    {"daily-window", window_text, std::nullopt, "", false, true},
    {"fixed-delay", fixed_delay_text, Schedule::Kind::fixed_delay, "30s", true},
    {"after", after_text, std::nullopt, ""},
    {"schedule", as_written, std::nullopt, "every 5m"},
}};

/// `<delay>` and `<repeat-count>`.
struct Modifiers {
  Duration delay{};
  bool from_startup = false;
  std::int64_t repeats = -1;
};

Modifiers read_modifiers(const Node& timer, Errors& errors) {
  Modifiers modifiers;
  if (const Node* delay = timer.find("delay")) {
    read_option(*delay, "from", errors, [&](std::string_view text) {
      if (lower(text) != "startup") throw InvalidInput(fmt::format("'{}' is unknown; write 'startup'", text));
      modifiers.from_startup = true;
    });
  }
  read_option(timer, "delay", errors, [&](std::string_view text) {
    if (!text.empty() || !modifiers.from_startup) modifiers.delay = parse_duration(text);
  });
  read_option(timer, "repeat-count", errors,
              [&](std::string_view text) { modifiers.repeats = parse_integer(text, -1, INT_MAX); });
  return modifiers;
}

std::string with_modifiers(std::string text, const Modifiers& modifiers) {
  if (modifiers.delay != Duration{}) text += " delay " + format_duration(modifiers.delay);
  if (modifiers.repeats >= 0) text += fmt::format(" repeat {}", modifiers.repeats);
  if (modifiers.from_startup) text += " from startup";
  return text;
}

std::string lone_delay_text(const Modifiers& modifiers) {
  if (modifiers.from_startup && modifiers.delay == Duration{}) return "@reboot";
  return "in " + format_duration(modifiers.delay) + (modifiers.from_startup ? " from startup" : "");
}

void read_form(const Node& node, const ScheduleForm& form, const Modifiers& modifiers,
               ScheduleCache& schedules, Timer& timer, Errors& errors) {
  const auto misuse = [&] {
    return InvalidInput(fmt::format("{} cannot hold '{}'; it takes a value like '{}'", label(node),
                                    one_line(node.text), form.example));
  };
  if (!form.example.empty() && trim(node.text).empty()) throw misuse();
  timer.trigger.schedule = with_modifiers(form.text(node, errors), modifiers);
  const Schedule& schedule = schedules.parse(timer.trigger.schedule);
  if (form.kind && schedule.kind() != *form.kind && lower(timer.trigger.schedule) != "@reboot")
    throw misuse();
  if (schedule.kind() == Schedule::Kind::after) timer.after = schedule.after();
}

void read_schedule(const Node& element, ScheduleCache& schedules, Timer& timer, Errors& errors) {
  const Node* node = nullptr;
  const ScheduleForm* form = nullptr;
  for (const Node& child : element.children) {
    const auto* found = std::ranges::find(schedule_forms, child.name, &ScheduleForm::name);
    if (found == schedule_forms.end() || found == form) continue;
    if (node) {
      return errors.add(child.line, fmt::format("a timer has one schedule, but this one has {} and {}",
                                                label(*node), label(child)));
    }
    node = &child;
    form = found;
  }

  const Modifiers modifiers = read_modifiers(element, errors);
  const Node* delay = element.find("delay");
  if (delay && form && !form->takes_delay) {
    return errors.add(delay->line, fmt::format("<delay> does not go with {}", label(*node)));
  }
  if (const Node* count = element.find("repeat-count"); count && !(form && form->takes_count)) {
    return errors.add(count->line,
                      "<repeat-count> needs <repeat-interval>, <calendar-interval> or <daily-window>");
  }
  if (node) {
    timer.schedule_line = node->line;
    errors.check(node->line, [&] { read_form(*node, *form, modifiers, schedules, timer, errors); });
  } else if (delay) {
    timer.trigger.schedule = lone_delay_text(modifiers);
    errors.check(delay->line, [&] { schedules.parse(timer.trigger.schedule); });
  }
}

}  // namespace

const Schedule& ScheduleCache::parse(const std::string& text) {
  constexpr std::size_t most_kept = 4096;
  if (const auto known = parsed_.find(text); known != parsed_.end()) return known->second;
  if (parsed_.size() == most_kept) return latest_.emplace(Schedule::parse(text));
  return parsed_.emplace(text, Schedule::parse(text)).first->second;
}

Timer read_timer(const Node& element, const FileDefaults& defaults, ScheduleCache& schedules,
                 Errors& errors) {
  const std::size_t earlier_errors = errors.count();
  check_definition(element, errors);

  Timer timer{.trigger = {.service = defaults.service, .zone = defaults.zone}};
  Trigger& trigger = timer.trigger;
  trigger.name = element.text_of("name");
  if (const Node* reference = element.find("task-ref")) {
    trigger.task = trim(one_value(*reference, {"ref"}, errors));
    timer.task_line = reference->line;
  }
  read_schedule(element, schedules, timer, errors);
  read_fields(element, trigger, errors);

  // After an error, what seems to be missing is most likely the thing that was misspelt.
  if (errors.count() > earlier_errors) return timer;
  if (trigger.task.empty()) errors.add(element.line, R"(<timer> needs a task: <task-ref ref="NAME"/>)");
  if (trigger.schedule.empty()) {
    errors.add(element.line, "<timer> needs a schedule, such as <cron>, <daily>, <at> or <repeat-interval>");
  }
  if (errors.count() == earlier_errors)
    errors.check(element.line, [&] { validate_except_schedule(trigger); });
  return timer;
}

}  // namespace detent::xml
