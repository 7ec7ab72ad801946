#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <detent/scheduler.hpp>
#include <detent/text.hpp>

#include <fmt/format.h>

namespace detent::cli {
namespace {

class AddCommand : public StoreCommand {
 public:
  About about() const override {
    return {"add",
            "Add a task, a trigger, or both",
            {"detent add backup 'daily 02:30' --command ./backup.sh --timeout 1h --retries 3",
             "detent add cancel-order --url http://127.0.0.1:9000/cancel --method POST",
             "detent add order-42 'in 30m' --task cancel-order --param order=42"}};
  }

  Exit execute() override {
    define();
    // A rehearsal, so that an add which is refused leaves no new database behind.
    if (database_.is_missing() && has_task()) {
      Scheduler rehearsal(":memory:");
      apply(rehearsal);
    }
    Control store = has_task() ? Control(database_.location(), Control::IfMissing::create) : database_.open();
    if (store.created()) remark("Created the store " + store.location());
    return execute_on(store);
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NAME", "[SERVICE/]NAME of the trigger, and of the task unless --task names it", name_);
    syntax.argument("SCHEDULE", "When to fire; leave it out to add only a task", trigger_.schedule,
                    Syntax::Times::optional);
    syntax.text("--service", "SERVICE", "The service to add to (default: the task's, or 'default')",
                service_);
    syntax.text("--task", "TASK", "The task that the trigger fires", task_name_);
    syntax.pairs("--param", "A parameter: the trigger's with --task, else the task's", params_);
    syntax.text("--description", "TEXT", "What it is for", description_);
    syntax.flag("--replace", "Overwrite what has that name; counts and history stay", replace_);
    declare_trigger(syntax);
    declare_task(syntax);
  }

  void declare_trigger(Syntax& syntax) {
    syntax.heading("The trigger");
    syntax.text("--schedule", "SCHEDULE", "The same as the SCHEDULE argument", schedule_option_);
    syntax.text("--zone", "ZONE", "The schedule's zone (default: the machine's)", trigger_.zone);
    syntax.number("--priority", "Higher goes first when due together (default: 5)", trigger_.priority,
                  std::numeric_limits<int>::min());
    syntax.text("--start", "TIME", "Fire no earlier than this", start_);
    syntax.text("--end", "TIME", "Fire no later than this", end_);
    syntax.value("--misfire", "POLICY", "When late: smart (default), fire-once, skip or fire-all",
                 [this](const std::string& text) { trigger_.misfire = parse_misfire_policy(text); });
    syntax.text("--calendar", "NAME,...", "Keep out of these calendars' time", trigger_.calendar);
    syntax.duration("--jitter", "Shift every time by a fixed amount below this", trigger_.jitter);
  }

  void declare_task(Syntax& syntax) {
    syntax.heading("The task");
    syntax.text("--command", "COMMAND", "Run this shell command", task_.command);
    syntax.text("--class", "CLASS", "Run this C++ class", task_.class_name);
    syntax.value(
        "--url", "URL", "Call this URL; repeat it to give others to fall back on",
        [this](const std::string& url) { task_.http.urls.push_back(url); }, Syntax::Times::repeated);
    syntax.value("--concurrency", "N", "Runs at once, or 'unlimited' (default: 1)",
                 [this](const std::string& text) { task_.concurrency = parse_concurrency(text); });
    syntax.value("--overlap", "POLICY", "At that limit: wait (default), skip or replace",
                 [this](const std::string& text) { task_.overlap = parse_overlap(text); });
    syntax.duration("--timeout", "Stop a run that takes longer", task_.timeout);
    syntax.number("--retries", "Further attempts after a failure (default: 0)", task_.retries, 0);
    syntax.value("--backoff", "WAIT", "Between attempts: 30s, 10s..1h or exponential (default)",
                 [this](const std::string& text) { task_.backoff = Backoff::parse(text); });
    syntax.flag("--recover", "Run again after an interruption", task_.recover);
    syntax.text("--host", "HOST", "Run only on this node, host name or address", task_.host);

    syntax.heading("A command");
    syntax.text("--shell", "PATH", "The shell (default: /bin/sh)", task_.shell);
    syntax.text("--dir", "FOLDER", "Where it runs (default: the current folder)", task_.dir);
    syntax.text("--user", "USER", "Who it runs as", task_.user);
    syntax.pairs("--env", "An environment variable", task_.env);
    syntax.number("--uninstall-status", "The exit status that ends its trigger for good",
                  task_.uninstall_status, 1, 255);

    syntax.heading("An HTTP call");
    syntax.text("--method", "METHOD", "The method (default: GET)", task_.http.method);
    syntax.value(
        "--header", "'NAME: VALUE'", "A header; may be repeated",
        [this](const std::string& text) {
          const auto colon = text.find(':');
          if (colon == std::string::npos) throw InvalidInput("write a header as 'NAME: VALUE'");
          task_.http.headers[std::string(trim(text.substr(0, colon)))] = trim(text.substr(colon + 1));
        },
        Syntax::Times::repeated);
    syntax.text("--body", "TEXT", "The request's body", task_.http.body);
  }

  bool has_task() const {
    return !task_.command.empty() || !task_.class_name.empty() || !task_.http.urls.empty();
  }
  bool has_trigger() const { return !trigger_.schedule.empty(); }

  void refuse_idle_options() const {
    const bool about_command =
        !task_.shell.empty() || !task_.user.empty() || !task_.env.empty() || task_.uninstall_status;
    if (about_command && task_.command.empty()) {
      throw InvalidInput(
          "--shell, --user, --env and --uninstall-status need --command; other tasks take --param");
    }
    if (task_.http.urls.empty() && task_.http != HttpCall()) {
      throw InvalidInput("--method, --header and --body need --url");
    }
  }

  /// Completes the definitions from the options, as far as that needs no store.
  void define() {
    if (!schedule_option_.empty()) {
      if (has_trigger()) throw InvalidInput("give the schedule once, as an argument or with --schedule");
      trigger_.schedule = schedule_option_;
    }
    if (!has_task() && !has_trigger()) {
      throw InvalidInput("give a SCHEDULE for a trigger, or --command, --class or --url for a task, or both");
    }
    if (!has_task() && task_ != Task()) {
      throw InvalidInput(
          "a task's options need --command, --class or --url; --replace overwrites a task whole");
    }
    refuse_idle_options();
    if (!has_trigger() &&
        (trigger_ != Trigger() || !start_.empty() || !end_.empty() || !task_name_.empty())) {
      throw InvalidInput("--task and a trigger's options need a SCHEDULE");
    }

    const Target name = new_name(name_, service_);
    const Target task = task_name_.empty() ? name : new_name(task_name_, name.service);
    service_ = task.service;
    if (!service_.empty()) task_.service = trigger_.service = service_;
    task_.name = trigger_.task = task.name;
    trigger_.name = name.name;
    const bool about_task = has_task() && task_name_.empty();
    (about_task ? task_.params : trigger_.params) = params_;
    (about_task ? task_.description : trigger_.description) = description_;

    task_.http.method = upper(task_.http.method);
    if (task_.class_name.empty() && !task_.dir.starts_with('~')) {
      const auto here = std::filesystem::current_path();
      task_.dir = task_.dir.empty() ? here : (here / task_.dir).lexically_normal();
    }
    const Zone zone = trigger_.zone.empty() ? Zone::local() : Zone::named(trigger_.zone);
    if (!start_.empty()) trigger_.start = parse_time("--start", start_, zone, Clock().now());
    if (!end_.empty()) trigger_.end = parse_time("--end", end_, zone, Clock().now());
    if (has_task()) validate(task_);
    if (has_trigger()) validate(trigger_);
  }

  ChangeCount apply(Control& store) {
    if (!has_task()) trigger_.service = store.resolve({service_, trigger_.task, Target::Kind::task}).service;
    const std::span<const Trigger> triggers(&trigger_, has_trigger() ? 1 : 0);
    const std::span<const Task> tasks(&task_, has_task() ? 1 : 0);
    return replace_ ? store.replace(triggers, tasks) : store.add(triggers, tasks);
  }

  Exit execute_on(Control& store) override {
    const ChangeCount count = apply(store);
    if (json_) {
      print_json(count);
      return Exit::success;
    }
    const char* verb = count.changed > 0 ? "Replaced" : count.added > 0 ? "Added" : "Already there:";
    if (has_trigger()) {
      say(fmt::format("{} {}: {}.", verb, path_of(trigger_.service, trigger_.name),
                      schedule_words(trigger_, zone())));
      show_outlook(store, {trigger_.service, trigger_.name, Target::Kind::trigger}, zone());
    } else {
      const std::string path = path_of(task_.service, task_.name);
      say(fmt::format("{} task {}. 'detent fire {}' runs it.", verb, path, path));
    }
    return Exit::success;
  }

  std::string name_;
  std::string service_;
  std::string task_name_;
  std::string schedule_option_;
  std::string description_;
  std::string start_;
  std::string end_;
  Params params_;
  bool replace_ = false;
  Task task_;
  Trigger trigger_;
};

}  // namespace

void add_add(Commands& commands) { commands.push_back(std::make_unique<AddCommand>()); }

}  // namespace detent::cli
