// The tables of fields. docs/architecture.md says how to add one.

#include <detent/fields.hpp>

#include "encoding.hpp"
#include "field_types.hpp"

namespace detent {
namespace {

using namespace store::types;
using store::has_control;
using store::require;

template <class Type, auto... path>
using OfTask = Member<Task, Type, path...>;
template <class Type, auto... path>
using OfCall = Member<Task, Type, &Task::http, path...>;
template <class Type, auto... path>
using OfTrigger = Member<Trigger, Type, path...>;

void check_urls(const Task& task) {
  for (const std::string& url : task.http.urls) {
    const std::string start = lower(url.substr(0, 8));
    require(start.starts_with("http://") || start.starts_with("https://") || start.starts_with("${"),
            "a URL must start with http:// or https://");
    require(!has_control(url) && !url.contains(' '),
            "a URL cannot hold a space or a line end; write a space as %20");
  }
}

void check_method(const Task& task) {
  const std::string& method = task.http.method;
  require(!method.empty() && std::ranges::all_of(method, [](char c) { return c >= 'A' && c <= 'Z'; }),
          "'{}' is not an HTTP method such as GET or POST", method);
}

void check_headers(const Task& task) {
  for (const auto& [name, value] : task.http.headers) {
    require(name.find_first_of(": ") == std::string::npos, "'{}' is not a header's name", name);
    require(!has_control(value), "the header '{}' holds a line end or another control character", name);
  }
}

}  // namespace

// Both tables are in the order of their views' columns, so a new field goes at the end.
// clang-format off
template <>
std::span<const Field<Task>> fields() {
  using enum FieldGroup;
  static const std::vector<Field<Task>> table{
      {.name = "description", .member = OfTask<Text<>, &Task::description>(),
       .help = "What it is for",
       .tag = "desc", .format_1 = {2}},
      {.name = "class", .member = OfTask<Text<>, &Task::class_name>(),
       .help = "Run this C++ class",
       .format_1 = {3}},
      {.name = "command", .member = OfTask<Text<>, &Task::command>(),
       .help = "Run this shell command",
       .group = command, .format_1 = {4}},
      {.name = "urls", .member = OfCall<List, &HttpCall::urls>(),
       .help = "Call this URL; any others are tried in order while the request cannot be sent",
       .group = http, .column = "url", .option = "url", .noun = "URL", .check = check_urls,
       .format_1 = {1, "url"}},
      {.name = "host", .member = OfTask<Text<>, &Task::host>(),
       .help = "Run only on this node, host name or address",
       .format_1 = {15}},
      {.name = "concurrency", .member = OfTask<Count, &Task::concurrency>(),
       .help = "Runs at once, over all triggers and nodes, or 'unlimited'",
       .check = [](const Task& task) {
         require(task.concurrency >= 0, "concurrency must be at least 1, or unlimited");
       },
       .format_1 = {9}},
      {.name = "overlap", .member = OfTask<Choice<parse_overlap, Overlap::replace>, &Task::overlap>(),
       .help = "What a due trigger does at that limit",
       .format_1 = {.place = 10, .even_at_default = true}},
      {.name = "timeout", .member = OfTask<OptionalSpan, &Task::timeout>(),
       .help = "Stop a run that takes longer",
       .check = [](const Task& task) { require(task.timeout > Duration(), "a timeout must be longer than zero"); },
       .format_1 = {11}},
      {.name = "retries", .member = OfTask<Integer<0, 1'000'000>, &Task::retries>(),
       .help = "Further attempts after a failure or a timeout",
       .format_1 = {12}},
      {.name = "backoff", .member = OfTask<Spans<Backoff>, &Task::backoff>(),
       .help = "The wait before a retry: 30s (fixed), 10s..1h (doubling) or exponential",
       .placeholder = "WAIT",
       .check = [](const Task& task) {
         require(Duration() <= task.backoff.first && task.backoff.first <= task.backoff.most,
                 "a backoff must go from the shorter wait to the longer");
       },
       .format_1 = {.place = 13, .even_at_default = true}},
      {.name = "recover", .member = OfTask<Flag, &Task::recover>(),
       .help = "Run again after an interruption",
       .format_1 = {14}},
      {.name = "params", .member = OfTask<Pairs, &Task::params>(),
       .help = "Parameters for the job",
       .option = "param", .noun = "parameter", .format_1 = {8, "param"}},
      {.name = "shell", .member = OfTask<Text<>, &Task::shell>(),
       .help = "The shell, if not /bin/sh",
       .group = command, .placeholder = "PATH", .format_1 = {16}},
      {.name = "dir", .member = OfTask<Text<>, &Task::dir>(),
       .help = "Where it runs, if not the current folder; ~ is its user's home",
       .group = command, .noun = "folder", .format_1 = {17}},
      {.name = "user", .member = OfTask<Text<>, &Task::user>(),
       .help = "Who it runs as",
       .group = command, .column = "run_as", .format_1 = {18}},
      {.name = "env", .member = OfTask<Pairs, &Task::env>(),
       .help = "Environment variables",
       .group = command, .noun = "variable", .format_1 = {19}},
      {.name = "uninstall_status", .member = OfTask<Integer<1, 255>, &Task::uninstall_status>(),
       .help = "The exit status that ends its trigger for good",
       .group = command, .option = "uninstall-status", .noun = "the exit status that uninstalls",
       .format_1 = {20, "uninstall"}},
      {.name = "method", .member = OfCall<Capitals, &HttpCall::method>(),
       .help = "The request's method",
       .group = http, .check = check_method, .format_1 = {.place = 5, .even_at_default = true}},
      {.name = "headers", .member = OfCall<Pairs, &HttpCall::headers>(),
       .help = "The request's headers",
       .group = http, .option = "header", .noun = "header", .check = check_headers, .format_1 = {6, "header"}},
      {.name = "body", .member = OfCall<Text<FieldType::content>, &HttpCall::body>(),
       .help = "The request's body",
       .group = http, .placeholder = "TEXT", .format_1 = {7}},
      {.name = "takeover", .member = OfTask<OptionalSpan, &Task::takeover>(),
       .help = "How long a run keeps its slot while its node is out of touch",
       .check = [](const Task& task) { require(task.takeover > Duration(), "a takeover must be longer than zero"); }},
  };
  return table;
}

template <>
std::span<const Field<Trigger>> fields() {
  using enum EditEffect;
  static const std::vector<Field<Trigger>> table{
      {.name = "schedule", .member = OfTrigger<Text<FieldType::schedule>, &Trigger::schedule>(),
       .help = "When to fire: a cron expression, 'every 1m', 'daily 09:00', 'at 2027-03-01T09:00:00Z', ...",
       .effect = starts_over, .format_1 = {1}},
      {.name = "zone", .member = OfTrigger<Text<FieldType::zone>, &Trigger::zone>(),
       .help = "The schedule's zone, if not the machine's",
       .effect = keeps_phase, .check = [](const Trigger& trigger) { Zone::named(trigger.zone); },
       .format_1 = {2}},
      {.name = "priority", .member = OfTrigger<Integer<>, &Trigger::priority>(),
       .help = "Higher goes first when due together",
       .format_1 = {3}},
      {.name = "start", .member = OfTrigger<Time, &Trigger::start>(),
       .help = "Fire no earlier than this",
       .effect = starts_over, .column = "start_time", .format_1 = {4}},
      {.name = "end", .member = OfTrigger<Time, &Trigger::end>(),
       .help = "Fire no later than this",
       .effect = keeps_phase, .column = "end_time",
       .check = [](const Trigger& trigger) { require(trigger.start <= trigger.end, "the end is before the start"); },
       .format_1 = {5}},
      {.name = "misfire",
       .member = OfTrigger<Choice<parse_misfire_policy, MisfirePolicy::fire_all>, &Trigger::misfire>(),
       .help = "What to do about a time that was missed",
       .format_1 = {.place = 6, .even_at_default = true}},
      {.name = "calendar", .member = OfTrigger<Text<FieldType::names>, &Trigger::calendar>(),
       .help = "Keep out of these calendars' time",
       .effect = keeps_phase, .format_1 = {7}},
      {.name = "jitter", .member = OfTrigger<Span, &Trigger::jitter>(),
       .help = "Delay every start by a fixed amount below this",
       .check = [](const Trigger& trigger) { require(trigger.jitter > Duration(), "jitter cannot be negative"); },
       .format_1 = {8}},
      {.name = "params", .member = OfTrigger<Pairs, &Trigger::params>(),
       .help = "Parameters that override the task's",
       .option = "param", .noun = "parameter", .format_1 = {9, "param"}},
      {.name = "description", .member = OfTrigger<Text<>, &Trigger::description>(),
       .help = "What it is for",
       .effect = none, .tag = "desc", .format_1 = {10}},
  };
  return table;
}
// clang-format on

std::string to_text(const FieldValue& value) {
  struct {
    std::string operator()(std::monostate) const { return ""; }
    std::string operator()(bool flag) const { return flag ? "true" : "false"; }
    std::string operator()(std::int64_t number) const { return std::to_string(number); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(Instant time) const { return format_instant(time, Zone::utc()); }
    std::string operator()(const Params& pairs) const { return store::encode_params(pairs); }
    std::string operator()(const std::vector<std::string>& items) const {
      return fmt::to_string(fmt::join(items, " "));
    }
  } const writer;
  return std::visit(writer, value);
}

EditEffect effect_of_edit(const Trigger& before, const Trigger& after) {
  EditEffect effect = EditEffect::none;
  for (const Field<Trigger>& field : fields<Trigger>()) {
    if (field.effect > effect && !field.member.equal(before, after)) effect = field.effect;
  }
  return effect;
}

}  // namespace detent
