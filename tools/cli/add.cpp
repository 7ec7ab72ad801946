#include "cli/commands.hpp"
#include "cli/field_options.hpp"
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
    Control store = database_.open(has_task() ? Control::IfMissing::create : Control::IfMissing::refuse);
    if (store.created()) remark("Created the store " + store.location());
    return execute_on(store);
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NAME", "[SERVICE/]NAME of the trigger, and of the task unless --task names it", name_);
    syntax.argument("SCHEDULE", "When to fire; leave it out to add only a task", schedule_,
                    Syntax::Times::optional);
    syntax.text("--service", "SERVICE", "The service to add to (default: the task's, or 'default')",
                service_);
    syntax.text("--task", "TASK", "The task that the trigger fires", task_name_);
    syntax.pairs("--param", "A parameter: the trigger's with --task, else the task's", params_);
    syntax.text("--description", "TEXT", "What it is for", description_);
    syntax.flag("--replace", "Overwrite what has that name; counts and history stay", replace_);
    syntax.heading("The trigger");
    trigger_options_.declare(syntax, FieldGroup::general);
    syntax.heading("The task");
    task_options_.declare(syntax, FieldGroup::general);
    syntax.heading("A command");
    task_options_.declare(syntax, FieldGroup::command);
    syntax.heading("An HTTP call");
    task_options_.declare(syntax, FieldGroup::http);
  }

  bool has_task() const {
    return !task_.command.empty() || !task_.class_name.empty() || !task_.http.urls.empty();
  }
  bool has_trigger() const { return !trigger_.schedule.empty(); }

  void refuse_idle_options() const {
    for (const Field<Task>& field : fields<Task>()) {
      if (field.is_default(task_)) continue;
      // An HTTP call reads its secret files from `dir`.
      if (field.group == FieldGroup::command && task_.command.empty() && field.name != "dir") {
        throw InvalidInput(
            fmt::format("options such as --{} need --command; other tasks take --param", field.option));
      }
      if (field.group == FieldGroup::http && task_.http.urls.empty())
        throw InvalidInput(fmt::format("options such as --{} need --url", field.option));
    }
  }

  /// Completes the definitions from the options, as far as that needs no store.
  void define() {
    task_ = task_options_.read();
    trigger_ = trigger_options_.read();
    if (!schedule_.empty()) {
      if (has_trigger()) throw InvalidInput("give the schedule once, as an argument or with --schedule");
      trigger_.schedule = schedule_;
    }
    if (!has_task() && !has_trigger()) {
      throw InvalidInput("give a SCHEDULE for a trigger, or --command, --class or --url for a task, or both");
    }
    if (!has_task() && task_ != Task()) {
      throw InvalidInput(
          "a task's options need --command, --class or --url; --replace overwrites a task whole");
    }
    refuse_idle_options();
    if (!has_trigger() && (trigger_ != Trigger() || !task_name_.empty())) {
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

    if (task_.class_name.empty() && !task_.dir.starts_with('~')) {
      const auto here = std::filesystem::current_path();
      task_.dir = task_.dir.empty() ? here : (here / task_.dir).lexically_normal();
    }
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
  std::string schedule_;
  std::string description_;
  Params params_;
  bool replace_ = false;
  // `--param` and `--description` may be either's.
  FieldOptions<Task> task_options_{{"params", "description"}};
  FieldOptions<Trigger> trigger_options_{{"params", "description"}};
  Task task_;
  Trigger trigger_;
};

}  // namespace

void add_add(Commands& commands) { commands.push_back(std::make_unique<AddCommand>()); }

}  // namespace detent::cli
