#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "quartz.hpp"

namespace detent::import {
namespace {

using xml::Node;

struct MisfireInstruction {
  std::string_view name;  ///< In lower case, with no prefix and no underscores, which suits Java and .NET.
  MisfirePolicy policy;
  bool moves_the_grid = false;
  bool keeps_the_count = false;
};

constexpr std::array<MisfireInstruction, 8> misfire_instructions{{
    {"ignoremisfirepolicy", MisfirePolicy::fire_all},
    {"fireoncenow", MisfirePolicy::fire_once},
    {"donothing", MisfirePolicy::skip},
    {"firenow", MisfirePolicy::fire_once, true},
    {"reschedulenowwithexistingrepeatcount", MisfirePolicy::fire_once, true, true},
    {"reschedulenowwithremainingrepeatcount", MisfirePolicy::fire_once, true},
    {"reschedulenextwithremainingcount", MisfirePolicy::skip},
    {"reschedulenextwithexistingcount", MisfirePolicy::skip},
}};

constexpr std::int64_t endless = -1;
constexpr std::int64_t largest_int = std::numeric_limits<int>::max();

/// Turns one trigger element into a timer.
class TriggerReader {
 public:
  TriggerReader(const Node& node, Quartz quartz, bool replaced_at_start, Plan& plan)
      : node_(node), quartz_(quartz), replaced_at_start_(replaced_at_start), plan_(plan) {}

  std::optional<Timer> read() && {
    Trigger& trigger = timer_.trigger;
    trigger.description = node_.text_of("description");
    trigger.priority = static_cast<int>(number("priority", -largest_int - 1).value_or(trigger.priority));
    delay_ = std::chrono::seconds(number("start-time-seconds-in-future", 0).value_or(0));
    with_child("time-zone", [&](const Node& zone) { trigger.zone = read_quartz_zone(zone, quartz_, plan_); });
    with_child("start-time", [&](const Node& time) { timer_.start = read_time(time, trigger.start); });
    with_child("end-time", [&](const Node& time) { timer_.end = read_time(time, trigger.end); });
    with_child("calendar-name", [&](const Node& name) {
      plan_.note(name.line,
                 fmt::format("calendar '{}' is defined in code, so the timer fires at times that it "
                             "excludes; declare a <calendar> and name it on the timer",
                             name.text));
    });

    if (node_.name == "simple") {
      read_simple();
    } else if (node_.name == "cron") {
      read_cron();
    } else {
      read_calendar_interval();
    }
    if (trigger.schedule.empty()) return std::nullopt;
    return std::move(timer_);
  }

 private:
  void read_simple() {
    const std::size_t earlier_errors = plan_.errors.count();
    const std::optional<std::int64_t> count = number("repeat-count", endless);
    const Duration interval(
        number("repeat-interval", 0, std::numeric_limits<std::int64_t>::max()).value_or(0));
    if (plan_.errors.count() > earlier_errors) return;
    if (!count && interval != Duration{}) {
      plan_.note(node_.line,
                 "with no repeat-count it fires once, as in Quartz 2; Quartz 1.8 repeated it for ever");
    }
    const std::int64_t repeats = count.value_or(0);
    if (repeats != 0 && interval == Duration{})
      throw InvalidInput("a trigger that repeats needs a repeat-interval");
    // A trigger that runs out, and that each start of the application puts back, is a start-up job.
    const bool from_startup = replaced_at_start_ && repeats != endless && timer_.start.empty();

    std::string& schedule = timer_.trigger.schedule;
    if (repeats != 0) {
      schedule = "every " + format_duration(interval) + delay_text();
      if (repeats != endless) schedule += fmt::format(" repeat {}", repeats);
    } else {
      schedule =
          timer_.start.empty() ? "in " + format_duration(delay_) : "at " + std::exchange(timer_.start, {});
    }
    if (from_startup) schedule += " from startup";
    if (repeats != endless && timer_.trigger.start) {
      plan_.note(node_.find("start-time")->line,
                 "runs that fall before the timer is first loaded are not made up");
    }
    read_simple_misfire(repeats);
  }

  void read_simple_misfire(std::int64_t repeats) {
    const MisfireInstruction instruction =
        read_misfire(repeats == 0         ? "firenow"
                     : repeats == endless ? "reschedulenextwithremainingcount"
                                          : "reschedulenowwithexistingrepeatcount");
    if (repeats == 0 || !instruction.moves_the_grid) return;
    const Node* written = node_.find("misfire-instruction");
    plan_.note(
        (written ? *written : node_).line,
        fmt::format("after a misfire it runs once and keeps its original times, where Quartz counts the "
                    "interval afresh{}",
                    instruction.keeps_the_count && repeats > 0 ? " and still makes every run" : ""));
  }

  void read_cron() {
    const Node* expression = node_.find("cron-expression");
    if (!expression) throw InvalidInput("<cron> needs a <cron-expression>");
    plan_.errors.check(expression->line, [&] { read_quartz_cron(*expression, quartz_, timer_, plan_); });
    if (delay_ != Duration{}) {
      plan_.note(node_.find("start-time-seconds-in-future")->line,
                 "start-time-seconds-in-future is left out: a cron timer may fire as soon as it is loaded");
    }
    read_misfire("fireoncenow");
  }

  void read_calendar_interval() {
    using namespace std::chrono_literals;
    const std::int64_t count = number("repeat-interval", 1).value_or(1);
    const std::string unit =
        node_.find("repeat-interval-unit") ? lower(node_.text_of("repeat-interval-unit")) : "day";
    const std::map<std::string_view, Duration> elapsed{
        {"millisecond", 1ms}, {"second", 1s}, {"minute", 1min}, {"hour", 1h}};

    std::string step;
    if (const auto found = elapsed.find(unit); found != elapsed.end()) {
      step = format_duration(found->second * count);
    } else if (unit == "day" || unit == "week" || unit == "month" || unit == "year") {
      step = counted(count, unit);
    } else {
      throw InvalidInput(fmt::format("repeat-interval-unit '{}' is not one of SECOND to YEAR", unit));
    }
    timer_.trigger.schedule = "every " + step + delay_text();
    read_misfire("fireoncenow");
  }

  /// `smart` is the instruction that SMART_POLICY stands for with this trigger.
  MisfireInstruction read_misfire(std::string_view smart) {
    std::string name = lower(node_.text_of("misfire-instruction"));
    std::erase(name, '_');
    if (constexpr std::string_view prefix = "misfireinstruction"; name.starts_with(prefix))
      name.erase(0, prefix.size());
    if (name.empty() || name == "smartpolicy" || name == "instructionnotset") name = smart;

    const auto* found = std::ranges::find(misfire_instructions, name, &MisfireInstruction::name);
    if (found == misfire_instructions.end()) {
      const Node& written = *node_.find("misfire-instruction");
      plan_.errors.add(written.line, fmt::format("unknown misfire-instruction '{}'", written.text));
      return {};
    }
    timer_.trigger.misfire = found->policy;
    return *found;
  }

  /// Quartz reads a time with no offset in the machine's zone, even if the trigger has its own.
  std::string read_time(const Node& time, std::optional<Instant>& instant) {
    instant = parse_instant(time.text, Zone::local());
    const bool has_offset =
        parse_instant(time.text, Zone::utc()) == parse_instant(time.text, Zone::named("+01:00"));
    if (has_offset || timer_.trigger.zone.empty()) return time.text;
    plan_.note(time.line, fmt::format("{} has no offset, so it is taken to be in this machine's zone, {}",
                                      time.name, Zone::local().name()));
    return format_instant(*instant, Zone::local());
  }

  std::string delay_text() const { return delay_ == Duration{} ? "" : " delay " + format_duration(delay_); }

  std::optional<std::int64_t> number(std::string_view name, std::int64_t least,
                                     std::int64_t most = largest_int) {
    std::optional<std::int64_t> result;
    with_child(name, [&](const Node& child) {
      const std::optional<std::int64_t> value = to_integer(child.text);
      result = std::clamp(value.value_or(1), least, most);
      if (result != value) {
        throw InvalidInput(
            fmt::format("{} '{}' is not a whole number from {} to {}", name, child.text, least, most));
      }
    });
    return result;
  }

  /// To Quartz, an empty element is an absent one.
  template <class Action>
  void with_child(std::string_view name, Action&& action) {
    const Node* child = node_.find(name);
    if (child && !child->text.empty()) plan_.errors.check(child->line, [&] { action(*child); });
  }

  const Node& node_;
  Quartz quartz_;
  bool replaced_at_start_;
  Plan& plan_;
  Timer timer_;
  Duration delay_{};
};

}  // namespace

std::optional<Timer> read_quartz_trigger(const Node& trigger, Quartz quartz, bool replaced_at_start,
                                         Plan& plan) {
  return TriggerReader(trigger, quartz, replaced_at_start, plan).read();
}

}  // namespace detent::import
