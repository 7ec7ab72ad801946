#include <fmt/format.h>
#include <detent/scheduler.hpp>
#include <detent/tasks_file.hpp>
#include <detent/text.hpp>

#include "base/machine.hpp"
#include "base/timed_wait.hpp"
#include "base/utf8.hpp"
#include "file_watcher.hpp"
#include "monitor/job_scheduler_monitor.hpp"
#include "shared.hpp"
#include "store/cluster/coverage.hpp"
#include "store/definitions/declare.hpp"
#include "store/definitions/put.hpp"
#include "threads.hpp"

namespace detent {
namespace {

constexpr int most_threads = 10'000;

/// Also fills in the node's name.
Options& check_options(Options& options) {
  if (options.threads < 1 || options.threads > most_threads) {
    throw InvalidInput(fmt::format("the number of threads must be from 1 to {}", most_threads));
  }
  if (options.node.empty()) options.node = host_name();
  validate_name("node", options.node);
  const MisfireLimits& misfire = options.misfire;
  if (std::min({misfire.grace, misfire.short_delay, misfire.distant_next}) < Duration::zero() ||
      misfire.fire_all_cap < 1) {
    throw InvalidInput("misfire thresholds cannot be negative, and the fire-all cap must be at least 1");
  }
  if (options.history.age <= Duration::zero() || options.history.runs_per_trigger.value_or(1) < 1) {
    throw InvalidInput("history must be kept for some time, and for at least one run of each trigger");
  }
  return options;
}

std::string summary(const ChangeCount& count) {
  return fmt::format("{} added, {} changed, {} removed, {} unchanged", count.added, count.changed,
                     count.removed, count.unchanged);
}

}  // namespace

/// What a scheduler has beyond its store, and the monitor while it is running.
class Scheduler::Node : public std::enable_shared_from_this<Node> {
 public:
  using Monitor = engine::JobSchedulerMonitor;

  Node(Scheduler& scheduler, Options given)
      : options(std::move(given)),
        listeners(options.node, options.log),
        watcher([this](const std::filesystem::path& file) { return reload(file); }),
        shared_(scheduler.shared_) {}

  /// Null unless it is running.
  std::shared_ptr<Monitor> monitor() const {
    const std::scoped_lock lock(mutex_);
    return monitor_;
  }

  std::shared_ptr<Monitor> start(bool is_stepped) {
    const std::scoped_lock starting(starting_);
    if (auto running = monitor()) {
      if (is_stepped != is_stepped_)
        throw Conflict("a scheduler is either started or driven with run_due, not both");
      if (!is_stepped && running->is_stopping())
        throw Conflict("the scheduler is still stopping; wait for it first");
      return running;
    }
    if (is_stepped && shared_->clock.manual() == nullptr)
      throw InvalidInput("run_due needs a ManualClock in the options");
    thread_ = {};
    auto monitor = std::make_shared<Monitor>(
        Monitor::Setup{shared_->store, shared_->clock, options, listeners, classes, http.get(), is_stepped},
        capabilities());
    shared_->set_node(
        [raw = monitor.get()](const store::Revocations& revocations) { return raw->revoke(revocations); });
    {
      const std::scoped_lock lock(mutex_);
      monitor_ = monitor;
      is_stepped_ = is_stepped;
      if (is_abandoned_ || (has_unanswered_stop_ && !is_stepped)) monitor->stop();
    }
    announce_capabilities();
    if (is_stepped) return monitor;
    try {
      watcher.start();
      thread_ = engine::named_thread("detent-monitor", [this, raw = monitor.get()] {
        raw->run();
        finish();
      });
    } catch (...) {
      finish();
      throw;
    }
    return monitor;
  }

  /// Returns the monitor that it has stopped, if any.
  std::shared_ptr<Monitor> stop() {
    const std::scoped_lock lock(mutex_);
    has_unanswered_stop_ = true;
    if (monitor_) monitor_->stop();
    return monitor_;
  }

  /// Returns whether there has been a stop since the last call.
  bool answer_stop() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(has_unanswered_stop_, false);
  }

  /// For a scheduler that is destroyed in its own job or listener. Once this returns, none of the program's
  /// code is running or will be called, but the caller's. The node lives on until it has stored the outcomes.
  void outlive_scheduler() {
    is_abandoned_ = true;
    if (const auto running = stop()) {
      // Only a caller of `run_due` could wake a job that is asleep on the manual clock.
      is_stepped_ ? running->interrupt() : running->halt();
      while (running->status().running > listeners.callbacks.depth(engine::Callbacks::Kind::run))
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    listeners.callbacks.close();
    if (!is_stepped_) std::thread([self = shared_from_this()] { self->wait(std::nullopt); }).detach();
  }

  void run_due() {
    const auto self = shared_from_this();
    watcher.look();
    if (start(true)->run_due()) finish();
  }

  bool wait(std::optional<Duration> timeout) {
    if (listeners.callbacks.is_inside())
      throw Conflict("a job or a listener cannot wait for its own scheduler; call stop or shutdown");
    const auto self = shared_from_this();
    const bool has_finished = wait_for_monitor(timeout);
    if (has_finished) answer_stop();
    return has_finished;
  }

  void announce_capabilities() {
    const std::scoped_lock announcing(announcing_);
    if (const auto running = monitor()) running->set_capabilities(capabilities());
  }

  struct Loaded {
    std::string service;   ///< Empty if the file is a stranger's.
    std::string version;   ///< Its `file_version`.
    bool insists = false;  ///< `reload` has asked for it since.
  };

  store::Load load(const Declaration& declaration) {
    const std::filesystem::path path = std::filesystem::path(declaration.file).lexically_normal();
    store::Loader loader{.name = store::loader_name(options.node)};
    {
      const std::scoped_lock lock(mutex_);
      loader.files = files_;
      loader.insists = loaded_.contains(path) && loaded_[path].insists;
    }
    const auto plan = shared_->read(
        [&](store::Transaction& transaction) { return store::plan_declaration(transaction, declaration); });
    store::Load load;
    std::string problem;
    shared_->edit(as_text(declaration.file), [&](store::Transaction& transaction) {
      loader.served_by_others = store::served_by_others(transaction, options.node);
      load = store::load_declaration(transaction, declaration, plan, loader);
      problem = store::file_problem(options.node, declaration.service, load.file,
                                    store::ServiceRow::with_files(transaction), transaction.now());
    });
    {
      const std::scoped_lock lock(mutex_);
      loaded_[path] = {load.file.lineage != 0 ? declaration.service : "", declaration.file_version};
      // A file that has become a stranger's leaves the node serving what it served.
      std::erase_if(files_, [&](const auto& one) {
        return one.second.path == load.file.path && (load.file.lineage != 0 || one.second.lineage == 0);
      });
      files_[declaration.service] = load.file;
      auto folders = std::make_shared<store::OwnFolders>(*folders_);
      auto& of_service = (*folders)[declaration.service] = {};
      for (const Task& task : declaration.tasks) {
        if (!task.dir.empty()) of_service.emplace(task.name, task.dir);
      }
      folders_ = std::move(folders);
    }
    announce_capabilities();
    for (const std::string& note : load.notes) listeners.log(LogLevel::warning, note);
    if (!problem.empty()) listeners.log(load.is_applied ? LogLevel::warning : LogLevel::error, problem);
    return load;
  }

  Declaration read(const std::filesystem::path& file) const {
    const std::vector<std::string> names = classes.names();
    return read_tasks_file(file, options.dry_run ? nullptr : &names);
  }

  void insist_on_files() {
    const std::scoped_lock lock(mutex_);
    for (auto& [file, one] : loaded_) one.insists = true;
  }

  std::optional<Loaded> loaded(const std::filesystem::path& file) const {
    const std::scoped_lock lock(mutex_);
    const auto found = loaded_.find(std::filesystem::absolute(file).lexically_normal());
    return found == loaded_.end() ? std::nullopt : std::optional(found->second);
  }

  const Options options;
  engine::Listeners listeners;
  engine::JobClasses classes;
  std::unique_ptr<Runner> http;
  engine::FileWatcher watcher;

 private:
  bool wait_for_monitor(std::optional<Duration> timeout) {
    std::unique_lock lock(mutex_);
    if (monitor_ && is_stepped_) {
      lock.unlock();
      run_due();
      // Only the caller could wake a job that is asleep on the manual clock.
      if (const auto running = monitor(); running && !timeout) {
        running->interrupt();
        run_due();
      }
      return monitor() == nullptr;
    }
    const auto has_finished = [&] { return monitor_ == nullptr; };
    if (timeout) return wait_for(finished_, lock, *timeout, has_finished);
    finished_.wait(lock, has_finished);
    return true;
  }

  store::Capabilities capabilities() const {
    const auto names = classes.names();
    store::Capabilities capabilities{.classes = {names.begin(), names.end()},
                                     .hosts = local_hosts(),
                                     .http = http != nullptr,
                                     .everything = options.dry_run};
    capabilities.hosts.insert(lower(options.node));
    const std::scoped_lock lock(mutex_);
    capabilities.files = files_;
    capabilities.folders = folders_;
    return capabilities;
  }

  /// Returns the service that the file last declared.
  std::string note_refusal(const std::filesystem::path& file) {
    const std::scoped_lock lock(mutex_);
    Loaded& last = loaded_[file.lexically_normal()];
    last.insists = false;
    return last.service;
  }

  /// Returns false if it is worth trying again.
  bool reload(const std::filesystem::path& file) {
    try {
      try {
        // Opening a pipe could wait for ever, and a shutdown waits for this thread.
        if (std::error_code unknown; std::filesystem::is_other(file, unknown))
          throw InvalidInput("only a regular file can be read again");
        if (const store::Load loaded = load(read(file)); loaded.is_applied)
          listeners.log(LogLevel::info, fmt::format("reloaded {}: {}", file.string(), summary(loaded.count)));
      } catch (const InvalidInput& error) {
        const std::string service = note_refusal(file);
        shared_->edit("", [&](store::Transaction& transaction) {
          store::set_load_error(transaction, service, error.what());
        });
        listeners.log(LogLevel::error, fmt::format("{} is refused, and the old schedule goes on:\n{}",
                                                   file.string(), error.what()));
      }
      is_reload_failing_ = false;
    } catch (const std::exception& error) {
      if (!std::exchange(is_reload_failing_, true)) {
        listeners.log(LogLevel::error, fmt::format("cannot reload {} yet: {}", file.string(), error.what()));
      }
    }
    return !is_reload_failing_;
  }

  void finish() {
    watcher.stop();
    shared_->set_node(nullptr);
    std::shared_ptr<Monitor> last;
    const std::scoped_lock lock(mutex_);
    last = std::exchange(monitor_, nullptr);
    finished_.notify_all();
  }

  std::shared_ptr<Shared> shared_;
  std::mutex starting_;
  std::mutex announcing_;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  std::shared_ptr<Monitor> monitor_;
  std::atomic<bool> is_stepped_ = false;
  std::atomic<bool> is_abandoned_ = false;
  bool has_unanswered_stop_ = false;
  std::map<std::filesystem::path, Loaded> loaded_;
  store::HeldFiles files_;
  std::shared_ptr<const store::OwnFolders> folders_ = std::make_shared<store::OwnFolders>();
  bool is_reload_failing_ = false;
  std::jthread thread_;
};

Scheduler::Scheduler(const std::string& database, Options options)
    : Control(std::make_shared<Shared>(database,
                                       store::Opening{.create = true, .check_up_to_bytes = 64 << 20},
                                       check_options(options).clock, options.log)),
      node_(std::make_shared<Node>(*this, std::move(options))) {
  shared_->store.upgrade();
  if (created() && location() != ":memory:")
    node_->listeners.log(LogLevel::info, "created the store " + location());
  register_function("noop", [](JobContext&) {});
  register_function("log", [&listeners = node_->listeners](JobContext& context) {
    const auto message = context.params().find("message");
    const std::string text = message != context.params().end() ? message->second : context.task().description;
    context.write(text);
    listeners.log(LogLevel::info, fmt::format("{}: {}", context.task().name, text.empty() ? "fired" : text));
  });
}

Scheduler::~Scheduler() {
  if (node_->listeners.callbacks.is_inside()) {
    node_->outlive_scheduler();
    return;
  }
  try {
    shutdown();
  } catch (const std::exception& error) {
    node_->listeners.log(LogLevel::error, fmt::format("{}; the shutdown is not recorded", error.what()));
    interrupt();  // Or a job that is asleep on a manual clock would be waited for without end.
    shared_->set_node(nullptr);
  }
}

void Scheduler::schedule(const std::string& name, std::string_view when, JobFunction job) {
  const Task task{.name = name, .class_name = name};
  const Trigger trigger{.name = name, .task = name, .schedule = std::string(when)};
  validate(trigger);
  register_function(name, std::move(job));
  shared_->edit(actor_, [&](store::Transaction& transaction) {
    store::put_all(transaction, {&trigger, 1}, {&task, 1}, store::Put::offer);
  });
}

void Scheduler::register_class(std::string name, JobFactory factory) {
  node_->classes.add(std::move(name), std::move(factory));
  node_->announce_capabilities();
}

void Scheduler::register_function(std::string name, JobFunction function) {
  node_->classes.add(std::move(name), std::move(function));
  node_->announce_capabilities();
}

void Scheduler::register_http(std::unique_ptr<Runner> runner) {
  if (node_->monitor()) throw Conflict("register the HTTP runner before the scheduler starts");
  node_->http = std::move(runner);
}

void Scheduler::listen(Listener listener) { node_->listeners.listen(std::move(listener)); }

ChangeCount Scheduler::load(const std::filesystem::path& file) { return load(node_->read(file)); }

ChangeCount Scheduler::load(const Declaration& declaration) {
  return declaration.file.empty() ? declare(declaration) : node_->load(declaration).count;
}

void Scheduler::watch(const std::filesystem::path& file) {
  if (!node_->loaded(file)) load(file);
  node_->watcher.watch(std::filesystem::absolute(file), node_->loaded(file).value_or(Node::Loaded()).version);
}

void Scheduler::reload() {
  node_->insist_on_files();
  node_->watcher.forget_versions();
}

void Scheduler::start() {
  const auto node = node_;  // A listener may destroy the scheduler meanwhile.
  node->answer_stop();
  node->start(false);
}

void Scheduler::run() {
  const auto node = node_;  // A job may destroy the scheduler meanwhile.
  if (!node->answer_stop() && !node->monitor()) node->start(false);
  node->wait(std::nullopt);
}

void Scheduler::stop() { node_->stop(); }

void Scheduler::interrupt() {
  if (const auto monitor = node_->stop()) monitor->interrupt();
}

bool Scheduler::wait(std::optional<Duration> timeout) { return node_->wait(timeout); }

void Scheduler::shutdown(std::optional<Duration> timeout) {
  if (node_->listeners.callbacks.is_inside()) {
    if (const auto monitor = node_->stop(); monitor && timeout) monitor->interrupt_at(deadline_in(*timeout));
    return;
  }
  stop();
  if (wait(timeout)) return;
  interrupt();
  wait();
}

void Scheduler::run_due() { node_->run_due(); }

void Scheduler::run_until(Instant instant) {
  const auto node = node_;  // A job may destroy the scheduler meanwhile.
  engine::StoreClock& clock = shared_->clock;
  node->run_due();
  while (clock.now() < instant) {
    const auto monitor = node->monitor();
    if (!monitor) return;
    clock.manual()->advance(
        std::min(instant - clock.now(), monitor->until_next_event().value_or(Duration::max())));
    node->run_due();
  }
}

Status Scheduler::status() const {
  const auto monitor = node_->monitor();
  return monitor ? monitor->status() : Status{.threads = node_->options.threads};
}

std::vector<Run> Scheduler::running() const {
  const auto monitor = node_->monitor();
  return monitor ? monitor->running() : std::vector<Run>();
}

}  // namespace detent
