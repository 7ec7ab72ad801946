#pragma once

#include <detent/misfire.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

// What users declare: tasks (what to run), triggers (when) and calendars (when not).

// Each member of a struct that callers fill in has an initialiser, so that -Wextra lets them leave it out.

namespace detent {

using Params = std::map<std::string, std::string, std::less<>>;

inline constexpr const char* default_service = "default";

namespace limits {
inline constexpr std::size_t name_bytes = 255;
inline constexpr std::size_t text_bytes = 64 << 10;    ///< A description, command, URL, schedule or calendar.
inline constexpr std::size_t params_bytes = 1 << 20;   ///< All parameters of a definition, or an HTTP body.
inline constexpr std::size_t output_bytes = 64 << 10;  ///< What is kept of a run's output: its head and tail.
inline constexpr std::size_t state_bytes = 64 << 10;
inline constexpr std::size_t variable_bytes = 128
                                              << 10;  ///< A command's `NAME=value`: all that Linux allows.
inline constexpr std::size_t environment_bytes = 1536 << 10;  ///< All of them, of the 2 MiB that it allows.
}  // namespace limits

/// What a due trigger does while its task is at its concurrency limit.
enum class Overlap { wait, skip, replace };

std::string_view to_string(Overlap overlap);
/// Throws InvalidInput.
Overlap parse_overlap(std::string_view text);
/// A count, or `unlimited`. Throws InvalidInput.
int parse_concurrency(std::string_view text);

/// The wait before a retry. It doubles from `first` up to `most`, so equal values give a fixed wait.
struct Backoff {
  Duration first = std::chrono::seconds(1);
  Duration most = std::chrono::hours(1);

  /// `30s` (fixed), `10s..1h` (doubling) or `exponential` (the default). Throws InvalidInput.
  static Backoff parse(std::string_view text);
  std::string text() const;
  Duration before_retry(int retry) const;
  bool operator==(const Backoff&) const = default;
};

/// An HTTP call. `${env:NAME}` and `${file:PATH}` in a URL, header or body are secrets, read at each call.
struct HttpCall {
  /// For a task that sets none.
  static constexpr Duration default_timeout = std::chrono::minutes(1);

  std::vector<std::string> urls{};  ///< One is called per fire.
  std::string method = "GET";
  Params headers{};
  std::string body{};
  bool operator==(const HttpCall&) const = default;
};

/// What `${env:NAME}` or `${file:PATH}` in an HTTP call refers to.
struct SecretName {
  enum class Source { env, file };
  Source source = Source::env;
  std::string name{};

  auto operator<=>(const SecretName&) const = default;
};
std::vector<SecretName> secrets_of(const HttpCall& call);

/// What to run: exactly one of `class_name`, `command` and `http.urls`.
struct Task {
  static constexpr int unlimited = 0;

  std::string service = default_service;
  std::string name{};
  std::string description{};

  std::string class_name{};
  std::string command{};
  HttpCall http{};
  Params params{};

  int concurrency = 1;
  Overlap overlap = Overlap::wait;
  std::optional<Duration> timeout{};
  int retries = 0;
  Backoff backoff{};
  bool recover = false;
  std::string host{};

  // For commands. `dir` also anchors an HTTP call's `${file:PATH}`.
  std::string shell{};  ///< Run as `SHELL -c COMMAND`; `/bin/sh` if empty.
  std::string dir{};    ///< `~` is the home folder of the user that it runs as.
  std::string user{};
  Params env{};
  std::optional<int> uninstall_status{};  ///< The exit status that answers `uninstall`.

  /// How long a run keeps its slot while its node is out of touch: 15 minutes, or 1 with `recover`, if not
  /// set.
  std::optional<Duration> takeover{};

  bool operator==(const Task&) const = default;
};

/// When to run a task of the same service.
struct Trigger {
  std::string service = default_service;
  std::string name{};  ///< The task's, if empty.
  std::string task{};
  std::string schedule{};
  std::string zone{};  ///< The machine's, if empty.
  int priority = 5;
  std::optional<Instant> start{};
  std::optional<Instant> end{};
  MisfirePolicy misfire = MisfirePolicy::smart;
  std::string calendar{};  ///< Names of calendars, separated by commas.
  Duration jitter{};
  Params params{};  ///< Override the task's.
  std::string description{};

  bool operator==(const Trigger&) const = default;
};

struct NamedCalendar {
  std::string service = default_service;
  std::string name{};
  std::string rules{};  ///< As `Calendar::parse` reads them.

  bool operator==(const NamedCalendar&) const = default;
};

/// All that one service declares, in a tasks.xml or in one call. Its members' own `service` is ignored.
struct Declaration {
  std::string service = default_service;
  std::string file{};  ///< The tasks.xml, if it came from one.
  std::vector<Task> tasks{};
  std::vector<Trigger> triggers{};
  std::vector<NamedCalendar> calendars{};
  std::string file_version{};  ///< What `file_version` gave before the file was read.

  /// The `start` and `end` of a timer that names no zone, as the file wrote them.
  struct WrittenPeriod {
    std::size_t trigger = 0;
    std::string start, end;
  };
  std::vector<WrittenPeriod> written_periods{};
};

/// Each checks one definition by itself, and throws InvalidInput with the cause.
void validate_name(std::string_view what, std::string_view name);
void validate_params(std::string_view what, const Params& params);
void validate(const Task& task);
void validate(const Trigger& trigger);
/// For a caller that parses the schedule itself, which is most of the cost.
void validate_except_schedule(const Trigger& trigger);

/// A name that every shell passes on: with `_` for each character but an ASCII letter or digit, and before a
/// leading digit.
std::string variable_name(std::string_view name);
/// The task's `env`, overridden by its parameters and then by `params`, each also under its `variable_name`.
/// Throws InvalidInput if two have the same one, or if they are too long to start a process with.
Params command_variables(const Task& task, const Params& params);
/// Throws InvalidInput if a trigger's or a run's parameters could not reach the task's job.
void validate_params_for(const Task& task, const Params& params);

/// The name that each of the declaration's triggers gets in a new store, in order.
std::vector<std::string> trigger_names(const Declaration& declaration);

/// The index of a trigger whose `after` schedule closes a cycle, with the cycle in words: `a -> b -> a`.
struct Cycle {
  std::size_t trigger = 0;
  std::string path;
};
std::optional<Cycle> find_cycle(const std::vector<Trigger>& triggers);

}  // namespace detent
