#include <detent/definitions.hpp>

#include "encoding.hpp"
#include "names.hpp"

namespace detent {
namespace {

constexpr std::array<std::string_view, 3> overlaps{"wait", "skip", "replace"};
constexpr int largest_count = 1'000'000;

template <class... Args>
void require(bool condition, fmt::format_string<Args...> cause, Args&&... args) {
  if (!condition) throw InvalidInput(fmt::format(cause, std::forward<Args>(args)...));
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

void validate_text(std::string_view what, std::string_view text, std::size_t limit = limits::text_bytes) {
  require(text.size() <= limit, "the {} is longer than the limit of {} bytes", what, limit);
  require(store::is_text(text), "the {} is not UTF-8 text", what);
}

void validate_http(const HttpCall& call) {
  for (const std::string& url : call.urls) {
    validate_text("URL", url);
    const std::string start = lower(url.substr(0, 8));
    require(start.starts_with("http://") || start.starts_with("https://") || start.starts_with("${"),
            "a URL must start with http:// or https://");
    require(!has_control(url) && url.find(' ') == std::string::npos,
            "a URL cannot hold a space or a line end; write a space as %20");
  }
  require(
      !call.method.empty() && std::ranges::all_of(call.method, [](char c) { return c >= 'A' && c <= 'Z'; }),
      "'{}' is not an HTTP method such as GET or POST", call.method);
  validate_params("header", call.headers);
  for (const auto& [name, value] : call.headers) {
    require(name.find_first_of(": ") == std::string::npos, "'{}' is not a header's name", name);
    require(!has_control(value), "the header '{}' holds a line end or another control character", name);
  }
  validate_text("body", call.body, limits::params_bytes);
}

}  // namespace

std::string_view to_string(Overlap overlap) { return overlaps.at(static_cast<std::size_t>(overlap)); }
Overlap parse_overlap(std::string_view text) { return parse_name<Overlap>("an overlap", overlaps, text); }

int parse_concurrency(std::string_view text) {
  if (lower(trim(text)) == "unlimited") return Task::unlimited;
  const auto count = to_integer(trim(text));
  require(count >= 1 && count <= largest_count, "concurrency is '{}'; it must be from 1 to {}, or unlimited",
          text, largest_count);
  return static_cast<int>(*count);
}

Backoff Backoff::parse(std::string_view text) {
  if (lower(trim(text)) == "exponential") return {};
  const auto dots = text.find("..");
  const Duration first = parse_duration(text.substr(0, dots));
  const Duration most = dots == std::string_view::npos ? first : parse_duration(text.substr(dots + 2));
  require(first <= most, "the backoff '{}' must go from the shorter wait to the longer", text);
  return {first, most};
}

std::string Backoff::text() const {
  return first == most ? format_duration(first) : format_duration(first) + ".." + format_duration(most);
}

Duration Backoff::before_retry(int retry) const {
  Duration wait = first;
  for (int done = 1; done < retry && wait < most && wait > Duration::zero(); ++done) wait *= 2;
  return std::min(wait, most);
}

void validate_name(std::string_view what, std::string_view name) {
  require(!name.empty(), "the {} has no name", what);
  require(name.size() <= limits::name_bytes, "the {}'s name is longer than the limit of {} bytes", what,
          limits::name_bytes);
  require(store::is_text(name) && !has_control(name),
          "the {}'s name holds a control character or is not UTF-8", what);
  require(name.find('/') == std::string_view::npos,
          "the {}'s name '{}' holds a '/', which separates a service from a name", what, name);
  require(trim(name) == name, "the {}'s name '{}' starts or ends with a space", what, name);
  require(name != "*", "a {} cannot be called '*', which means any", what);
  require(name != "." && name != "..", "a {} cannot be called '{}', which no URL can hold", what, name);
}

void validate_params(std::string_view what, const Params& params) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : params) {
    require(!name.empty(), "a {} has no name", what);
    require(store::is_text(name) && !has_control(name) && name.find('=') == std::string::npos,
            "a {}'s name cannot hold '=' or a control character", what);
    require(store::is_text(value), "the {} '{}' is not UTF-8 text", what, name);
    bytes += name.size() + value.size();
  }
  require(bytes <= limits::params_bytes, "the {}s are longer than the limit of {} bytes", what,
          limits::params_bytes);
}

void validate(const Task& task) {
  validate_name("service", task.service);
  validate_name("task", task.name);
  const std::array kinds{!task.class_name.empty(), !trim(task.command).empty(), !task.http.urls.empty()};
  require(std::ranges::count(kinds, true) == 1, "task '{}' needs exactly one of a class, a command and a URL",
          task.name);
  validate_text("description", task.description);
  validate_text("class", task.class_name);
  validate_text("command", task.command);
  validate_text("host", task.host);
  validate_text("shell", task.shell);
  validate_text("folder", task.dir);
  validate_text("user", task.user);
  validate_http(task.http);
  validate_params("parameter", task.params);
  validate_params("variable", task.env);
  require(task.concurrency >= 0, "concurrency must be at least 1, or unlimited");
  require(!task.timeout || *task.timeout > Duration::zero(), "a timeout must be longer than zero");
  require(task.retries >= 0 && task.retries <= largest_count, "retries must be from 0 to {}", largest_count);
  require(Duration::zero() <= task.backoff.first && task.backoff.first <= task.backoff.most,
          "a backoff must go from the shorter wait to the longer");
  require(!task.uninstall_status || (*task.uninstall_status >= 1 && *task.uninstall_status <= 255),
          "the exit status that uninstalls must be from 1 to 255");
}

void validate(const Trigger& trigger) {
  validate_except_schedule(trigger);
  Schedule::parse(trigger.schedule);
}

void validate_except_schedule(const Trigger& trigger) {
  validate_name("service", trigger.service);
  require(!trigger.task.empty(), "the trigger names no task");
  validate_name("task", trigger.task);
  if (!trigger.name.empty()) validate_name("trigger", trigger.name);
  validate_text("schedule", trigger.schedule);
  validate_text("description", trigger.description);
  validate_text("calendar", trigger.calendar);
  validate_params("parameter", trigger.params);
  if (!trigger.zone.empty()) Zone::named(trigger.zone);
  require(!trigger.start || !trigger.end || *trigger.start <= *trigger.end, "the end is before the start");
  require(trigger.jitter >= Duration::zero(), "jitter cannot be negative");
}

}  // namespace detent
