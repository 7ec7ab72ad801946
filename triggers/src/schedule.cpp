// The one-line grammar. docs/schedules.md is its reference.

#include "advice.hpp"
#include "respelling.hpp"
#include "rule.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>

namespace detent {
namespace triggers {
namespace {

/// What may follow the first words of a schedule, in any order.
struct Clauses {
  Series series;
  bool has_delay = false;
  std::optional<Duration> at;
  std::optional<DailyHours> window;
  std::optional<Bits> weekdays;
};

/// A time at which something starts, which `24:00` is not.
Duration read_start_time(Scanner& in) {
  const Duration time = read_time_of_day(in);
  if (time == 24h) throw InvalidInput("write 00:00 for midnight");
  return time;
}

/// Whether `09:00` or `9pm` comes next. Digits alone, as in `every year 2027`, may be something else.
bool at_clock_time(Scanner in) {
  return !in.digits().empty() && (in.take(":") || in.take_word("am") || in.take_word("pm"));
}

/// `allowed` holds the first word of each clause that this kind of schedule takes.
Clauses read_clauses(Scanner& in, std::vector<std::string_view> allowed, std::string_view examples) {
  Clauses clauses;
  while (!in.done()) {
    in.take(",");
    Scanner clause = in;
    std::string_view word = at_clock_time(in) ? "at" : in.word();
    if (word == "from" && in.take_word("startup")) word = "startup";
    if (std::erase(allowed, word) == 0) clause.fail(fmt::format("the end, or (once each) {}", examples));

    if (word == "delay") {
      clauses.series.delay = read_duration(in);
      clauses.has_delay = true;
    } else if (word == "repeat") {
      clauses.series.repeats = in.number("repeat count", 0, 1'000'000'000'000);
      in.take_word("times");
    } else if (word == "startup") {
      clauses.series.from_startup = true;
    } else if (word == "at") {
      clauses.at = read_start_time(in);
    } else if (word == "on") {
      clauses.weekdays = read_weekdays(in);
    } else {
      const Duration opens = read_start_time(in);
      if (!in.take("-")) in.expect_word("to");
      clauses.window = {opens, read_time_of_day(in)};
    }
  }
  return clauses;
}

Duration positive(Duration interval) {
  if (interval == 0ms) throw InvalidInput("the interval must be more than zero");
  return interval;
}

/// `2 weeks` or `month`, spelt out. Takes nothing from `2w`, `1.5 days` or `1 day 6 hours`: those are elapsed
/// time.
std::optional<CalendarStep> take_calendar_step(Scanner& in) {
  constexpr std::array<CalendarStep, 4> longest = {
      {{36500, "day"}, {5200, "week"}, {1200, "month"}, {100, "year"}}};
  Scanner ahead = in;
  const bool has_count = !ahead.digits().empty();
  std::string_view word = ahead.word();
  if (word.ends_with('s')) word.remove_suffix(1);
  const auto* const step = std::ranges::find(longest, word, &CalendarStep::unit);
  if (step == longest.end()) return std::nullopt;
  if (Scanner more = ahead; has_count && (more.take(","), more.take_word("and"), more.at_digit())) {
    // To PostgreSQL, `1 day 02:00:00` is 26 hours.
    if (at_clock_time(more)) throw InvalidInput("put 'at' before a time of day: 'every 2 days at 09:00'");
    return std::nullopt;
  }
  const std::int64_t count = has_count ? in.number(fmt::format("number of {}s", word), 1, step->count) : 1;
  in = ahead;
  return CalendarStep{count, step->unit};
}

RulePointer read_daily(Scanner& in, std::optional<Bits> weekdays = std::nullopt) {
  in.take_word("at");
  std::vector<Duration> times;
  do {
    times.push_back(read_start_time(in));
    if (times.back() % 1s != 0ms) throw InvalidInput("a daily time is in whole seconds");
  } while (in.take(",") || in.take_word("and"));
  if (!weekdays && in.take_word("on")) weekdays = read_weekdays(in);
  in.expect_end();
  return make_daily(std::move(times), weekdays.value_or(every_weekday));
}

/// `weekdays at 09:00`, `mon, fri 9pm`.
RulePointer read_days_and_times(Scanner& in) {
  const Bits weekdays = read_weekdays(in);
  return read_daily(in, weekdays);
}

/// `@every` waits one period, as Go's does, unless a clause says when to start.
enum class FirstTime { at_once, after_a_period };

RulePointer read_every(Scanner& in, FirstTime first) {
  const auto waits = [&](const Clauses& clauses) {
    return first == FirstTime::after_a_period && !clauses.has_delay && !clauses.at;
  };
  if (const std::optional<CalendarStep> step = take_calendar_step(in)) {
    Clauses clauses = read_clauses(in, {"at", "delay", "repeat", "startup"},
                                   "'at 09:00', 'delay 5m', 'repeat 3' or 'from startup'");
    clauses.series.waits = waits(clauses);
    return make_calendar_interval(*step, clauses.at, clauses.series);
  }
  if (at_weekdays(in)) return read_days_and_times(in);

  const std::optional<Duration> unit = take_unit(in);
  const Duration interval = unit ? *unit : positive(read_duration(in));
  if (in.take_word("at"))
    throw InvalidInput("'at' goes with whole days, weeks or months: 'every 2 days at 09:00'");
  Clauses clauses =
      read_clauses(in, {"delay", "repeat", "startup", "from", "on"},
                   "'delay 5m', 'repeat 3', 'from startup', 'from 09:00 to 17:00' or 'on weekdays'");
  if (!clauses.window && !clauses.weekdays) {
    if (waits(clauses)) clauses.series.delay = interval;
    return make_interval(interval, clauses.series);
  }

  if (interval > 24h) throw InvalidInput("a daily window's interval is at most 24 hours");
  DailyHours hours = clauses.window.value_or(DailyHours{0h, 24h - tick});
  hours.weekdays = clauses.weekdays.value_or(every_weekday);
  return make_window(interval, hours, clauses.series);
}

RulePointer read_delayed(Scanner& in) {
  const Duration delay = read_duration(in);
  Series series = read_clauses(in, {"startup"}, "'from startup'").series;
  series.delay = delay;
  return make_delayed(series);
}

RulePointer read_fixed_delay(Scanner& in) {
  const Duration pause = positive(read_duration(in));
  for (const std::string_view word : {"after", "each", "run"}) in.expect_word(word);
  return make_fixed_delay(pause,
                          read_clauses(in, {"delay", "startup"}, "'delay 5m' or 'from startup'").series);
}

/// Reads the text as it was written, since it holds names.
RulePointer parse_after(std::string_view text) {
  using enum After::Outcome;
  constexpr std::array<std::pair<std::string_view, After::Outcome>, 6> outcomes = {{{"succeeded", succeeded},
                                                                                    {"succeeds", succeeded},
                                                                                    {"failed", failed},
                                                                                    {"fails", failed},
                                                                                    {"finished", finished},
                                                                                    {"finishes", finished}}};
  After after;
  for (const auto& [word, outcome] : outcomes) {
    if (!lower(text).ends_with(word)) continue;
    const std::string_view name = text.substr(0, text.size() - word.size());
    if (trim(name).size() == name.size()) continue;  // The word is all or part of the name.
    after.outcome = outcome;
    text = name;
    break;
  }
  const std::vector<std::string_view> names = split(text, "/");
  after.task = trim(names.back());
  if (names.size() == 2) after.service = trim(names.front());
  if (after.task.empty() || (names.size() > 1 && after.service.empty())) {
    throw InvalidInput("expected [service/]task, then succeeded, failed or finished");
  }
  if (after.service == "*") throw InvalidInput("a service cannot be '*'; 'after *' covers every service");
  return make_after(std::move(after));
}

RulePointer parse_rule(std::string_view text) {
  const std::string cleaned = plain(text);
  Scanner in(cleaned);
  if (in.take_word("at")) return make_at(read_written_time(in));
  if (in.take_word("every")) return read_every(in, FirstTime::at_once);
  if (in.take("@every ")) return read_every(in, FirstTime::after_a_period);
  if (in.take_word("in")) return read_delayed(in);
  if (in.take_word("daily")) return read_daily(in);
  if (in.take_word("on") || at_weekdays(in)) return read_days_and_times(in);
  if (cleaned == "@reboot") return make_delayed({.from_startup = true});
  if (const auto rest = after_keyword(text, "after")) return parse_after(*rest);
  if (cleaned.contains(" after")) return read_fixed_delay(in);

  in.take("cron ");
  if (const std::string_view word = Scanner(in).word();
      cleaned.empty() || (!word.empty() && word != "spring")) {
    const std::array<std::string, 10> openings = {"every",  "daily",   "at",      "after",    "in",
                                                  "spring", "@hourly", "@weekly", "@monthly", "@yearly"};
    throw InvalidInput(
        "expected a cron expression, or a form such as 'every 5m', 'daily 09:00' or 'at 2027-03-01T09:00'" +
        suggestion(word, openings));
  }
  return make_cron(parse_cron(in.rest()));
}

RulePointer parse_or_advise(std::string_view text) {
  try {
    return parse_rule(text);
  } catch (const InvalidInput&) {
    if (const std::optional<std::string> advice = advice_on_schedule(text)) throw InvalidInput(*advice);
    throw;
  }
}

}  // namespace

bool is_schedule(std::string_view text) {
  try {
    parse_rule(text);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

std::optional<std::string> respell_schedule(std::string_view text) {
  const std::string cleaned = plain(text);
  Scanner in(cleaned);
  // Waiting one period leaves the phase as it was, but would put a set number of times one period later.
  if (in.take("@every ")) {
    return cleaned.contains("repeat") ? std::optional(cleaned.substr(1)) : std::nullopt;
  }
  in.take("cron ");
  return respell_cron(in.rest());
}

}  // namespace triggers

Schedule Schedule::parse(std::string_view text) {
  using namespace triggers;
  return Schedule(reading("schedule", text, longest_rules, [&] { return parse_or_advise(text); }));
}

Schedule::Kind Schedule::kind() const { return rule_->traits().kind; }
std::string Schedule::describe() const { return rule_->describe(); }
bool Schedule::counts_from_startup() const { return rule_->traits().from_startup; }
bool Schedule::is_finite() const { return rule_->traits().finite; }
Duration Schedule::pause_between_runs() const { return rule_->pause_between_runs(); }

const After& Schedule::after() const {
  static const After nothing;
  return rule_->after() != nullptr ? *rule_->after() : nothing;
}

}  // namespace detent
