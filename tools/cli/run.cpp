#include "cli/commands.hpp"
#include "cli/host.hpp"
#include "cli/listen.hpp"
#include "cli/options.hpp"
#include "cli/plugins.hpp"
#include "cli/run_log.hpp"
#include "cli/words.hpp"

#include <detent/http.hpp>
#include <detent/open_files.hpp>
#include <detent/tasks_file.hpp>

#include <fmt/format.h>

#include <atomic>
#include <csignal>

namespace detent::cli {
namespace {

std::string jobs_under_way(const Scheduler& scheduler) {
  constexpr std::size_t most_named = 10;
  const auto runs = scheduler.running();
  std::vector<std::string> names;
  for (const Run& run : std::span(runs).first(std::min(runs.size(), most_named))) {
    names.push_back(fmt::format("{} (run {})", path_of(run), run.id));
  }
  if (runs.size() > most_named) names.emplace_back("...");
  return fmt::format("{}{}{}", counted(std::ssize(runs), "job"), runs.empty() ? "" : ": ",
                     fmt::join(names, ", "));
}

class RunCommand : public Command {
 public:
  About about() const override {
    return {"run",
            "Run the scheduler",
            {"detent run tasks.xml --listen 8080",
             "detent run tasks.xml --plugin ./libjobs.so --shutdown-timeout 5m", "detent run --db jobs.db"}};
  }

  void declare(Syntax& syntax) override {
    syntax.argument("FILE", "The file to load and watch (default: tasks.xml, if it is there)", file_,
                    Syntax::Times::optional);
    database_.declare(syntax, "tasks.db beside FILE");
    syntax.number("--threads", "Threads for class jobs (default: 10)", options_.threads, 1, 10'000);
    syntax.text("--node", "NAME", "This scheduler's name (default: the host name)", options_.node);
    syntax.value(
        "--plugin", "LIB.so", "Load job classes from a shared library; may be repeated",
        [this](const std::string& file) { plugins_.push_back(file); }, Syntax::Times::repeated);
    // The last one counts, so that the service's DETENT_OPTIONS can override its unit.
    syntax.value(
        "--shutdown-timeout", "DURATION", "Interrupt jobs this long after a stop (default: never)",
        [this](const std::string& text) { shutdown_timeout_ = parse_duration(text); },
        Syntax::Times::repeated);
    declare_misfire_limits(syntax, options_.misfire);
    syntax.value("--keep-days", "N", "Days of history to keep (default: 30)",
                 [this](const std::string& text) {
                   options_.history.age = std::chrono::days(parse_integer(text, 1, 36'500));
                 });
    syntax.number("--keep-runs", "Runs to keep for each trigger (default: 10000)",
                  options_.history.runs_per_trigger, std::int64_t{1});
    listen_.declare(syntax);
  }

  Exit execute() override {
    leave_init_behind();
    raise_open_file_limit();
    std::signal(SIGHUP, SIG_IGN);  // For now. Ctrl-C and SIGTERM still end a wait for a pipe.
    const ServiceManager manager;

    // All that can be refused comes before the database is opened, or created.
    if (!options_.node.empty()) validate_name("node", options_.node);
    listen_.check();
    const Plugin plugin = load_plugins(plugins_);
    std::optional<Declaration> declaration = read_file(plugin);

    Signals signals;
    RunLog log(options_.misfire);
    std::atomic<bool> is_opening = true;
    options_.log = [&, sink = log.sink()](LogLevel level, std::string_view message) {
      if (!is_opening) return sink(level, message);
      // A migration, and the wait for it, report more often than this.
      manager.notify("EXTEND_TIMEOUT_USEC=90000000");
      log.write(level, message);
    };
    Scheduler scheduler(database_.location(std::filesystem::path(file_).parent_path()), options_);
    is_opening = false;
    signals.defer_stops();
    for (const auto& [name, factory] : plugin.classes) scheduler.register_class(name, factory);
    scheduler.register_http(make_http_runner());
    scheduler.listen(log.listener());
    const auto server = listen_.serve(scheduler, options_.log, std::filesystem::path(file_).parent_path());
    if (declaration) {
      scheduler.load(*declaration);
      declaration.reset();
      scheduler.watch(file_);
    }

    scheduler.start();
    log.write(LogLevel::info, fmt::format("Detent " DETENT_VERSION " is running on {}. Ctrl-C stops it.",
                                          scheduler.location()));
    manager.notify("READY=1");
    serve(scheduler, signals, log);
    manager.notify("STOPPING=1");
    if (shutdown_timeout_) {
      // So that systemd's own timeout is never the shorter.
      const auto needed = std::chrono::microseconds(*shutdown_timeout_ + std::chrono::seconds(30));
      manager.notify(fmt::format("EXTEND_TIMEOUT_USEC={}", needed.count()));
    }
    shut_down(scheduler, signals, log);
    if (server && !server->close(std::chrono::seconds(1))) {
      log.flush();
      std::_Exit(static_cast<int>(Exit::success));
    }
    return Exit::success;
  }

 private:
  /// Nothing, if the store is to run alone.
  std::optional<Declaration> read_file(const Plugin& plugin) {
    if (file_.empty() && std::filesystem::exists("tasks.xml")) file_ = "tasks.xml";
    if (file_.empty()) {
      if (database_.is_given() || !database_.is_missing()) return std::nullopt;
      throw InvalidInput("there is no tasks.xml here; name a file, or a store with --db");
    }
    std::vector<std::string> classes{"noop", "log"};
    for (const auto& [name, factory] : plugin.classes) classes.push_back(name);
    return from_file([&] { return read_tasks_file(file_, &classes); });
  }

  static void serve(Scheduler& scheduler, Signals& signals, RunLog& log) {
    while (true) {
      const auto request = signals.wait(std::chrono::seconds(1));
      if (request == Signals::Request::stop) return;
      if (request == Signals::Request::reload) {
        log.write(LogLevel::info, "Reloading on SIGHUP");
        scheduler.reload();
      }
      log.tick();
    }
  }

  void shut_down(Scheduler& scheduler, Signals& signals, RunLog& log) const {
    // Long enough for a command that ignores TERM to get its KILL.
    constexpr Duration last_chance = std::chrono::seconds(5);
    scheduler.stop();
    if (!scheduler.running().empty()) {
      log.write(LogLevel::info, fmt::format("Stopping; waiting for {}. Ctrl-C or SIGTERM again interrupts.",
                                            jobs_under_way(scheduler)));
    }
    if (!wait_for_jobs(scheduler, signals, log, shutdown_timeout_)) {
      log.write(LogLevel::warning, "Interrupting " + jobs_under_way(scheduler));
      scheduler.interrupt();
      if (!wait_for_jobs(scheduler, signals, log, last_chance)) {
        log.write(LogLevel::error,
                  fmt::format("Exiting without {}. The next start records what was cut off as "
                              "interrupted.",
                              jobs_under_way(scheduler)));
        log.flush();
        // Nothing can end a thread that will not return, and the scheduler's destructor would wait for it.
        std::_Exit(static_cast<int>(Exit::failure));
      }
    }
    log.write(LogLevel::info, "Stopped");
  }

  /// Returns false if `limit` or another request to stop comes first.
  static bool wait_for_jobs(Scheduler& scheduler, Signals& signals, RunLog& log,
                            std::optional<Duration> limit) {
    const auto start = std::chrono::steady_clock::now();
    while (!scheduler.wait(std::chrono::milliseconds(50))) {
      if (signals.wait(Duration()) == Signals::Request::stop) return false;
      if (limit && std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start) >= *limit)
        return false;
      log.tick();
    }
    return true;
  }

  std::string file_;
  DatabaseOption database_;
  Options options_;
  ListenOptions listen_;
  std::vector<std::string> plugins_;
  std::optional<Duration> shutdown_timeout_;
};

}  // namespace

void add_run(Commands& commands) { commands.push_back(std::make_unique<RunCommand>()); }

}  // namespace detent::cli
