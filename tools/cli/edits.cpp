#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "cli/words.hpp"

#include <fmt/format.h>

namespace detent::cli {
namespace {

class RescheduleCommand : public StoreCommand {
 public:
  About about() const override {
    return {"reschedule",
            "Give a trigger a new schedule, planned from now",
            {"detent reschedule backup 'daily 03:30' --zone Europe/Paris"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NAME", "[SERVICE/]NAME of a trigger", name_);
    syntax.argument("SCHEDULE", "When to fire", schedule_);
    syntax.text("--zone", "ZONE", "A new zone (default: it keeps its own)", new_zone_);
  }

  Exit execute_on(Control& store) override {
    store.reschedule(name_, schedule_, new_zone_);
    const TriggerInfo info = store.trigger(name_);
    const Trigger& trigger = info.trigger;
    if (json_) {
      print_json(info, zone());
      return Exit::success;
    }
    say(fmt::format("Rescheduled {}: {}.", path_of(trigger.service, trigger.name),
                    schedule_words(trigger, zone())));
    if (info.declared) say("This holds until the timer's own declaration changes.");
    show_outlook(store, {trigger.service, trigger.name, Target::Kind::trigger}, zone());
    return Exit::success;
  }

  std::string name_;
  std::string schedule_;
  std::string new_zone_;
};

class RemoveCommand : public StoreCommand {
 public:
  About about() const override {
    return {"remove",
            "Remove a trigger, or a task with its triggers; history stays",
            {"detent remove order-42", "detent remove --task backup"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::required);
  }

  Exit execute_on(Control& store) override {
    const Removal removal = store.remove(selection_.target());
    const Target& target = removal.target;
    if (json_) {
      print_json(removal);
      return Exit::success;
    }
    const bool with_triggers = target.kind == Target::Kind::task && removal.triggers > 0;
    say(fmt::format("Removed {}{}.", describe(target),
                    with_triggers ? " and " + counted(removal.triggers, "trigger") : ""));
    if (!removal.in_time) say("Not in time: a run had already begun.", Colour::yellow);
    return Exit::success;
  }

  Selection selection_;
};

/// `pause` and `resume`.
class SwitchCommand : public StoreCommand {
 public:
  enum class To { paused, resumed };
  explicit SwitchCommand(To to) : pausing_(to == To::paused) {}

  About about() const override {
    if (pausing_) {
      return {"pause",
              "Stop firing a trigger, a task, a service or everything",
              {"detent pause backup", "detent pause --service billing"}};
    }
    return {"resume",
            "Go on from now after a pause or an uninstall",
            {"detent resume backup", "detent resume --all"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::optional);
    syntax.flag("--all", "Everything in the store", all_);
  }

  Exit execute_on(Control& store) override {
    if (all_ != selection_.is_empty()) throw InvalidInput("give a NAME or --service, or else --all");
    const Target target = selection_.resolve(store);
    if (pausing_) {
      store.pause(target);
    } else {
      store.resume(target);
    }
    if (json_) {
      print_fields({{"subject", describe(target)}, {"paused", pausing_}});
      return Exit::success;
    }
    say(fmt::format("{} {}.", pausing_ ? "Paused" : "Resumed", describe(target)));
    if (!pausing_) show_outlook(store, target, zone());
    return Exit::success;
  }

  bool pausing_;
  Selection selection_;
  bool all_ = false;
};

}  // namespace

void add_edits(Commands& commands) {
  commands.push_back(std::make_unique<RescheduleCommand>());
  commands.push_back(std::make_unique<RemoveCommand>());
  commands.push_back(std::make_unique<SwitchCommand>(SwitchCommand::To::paused));
  commands.push_back(std::make_unique<SwitchCommand>(SwitchCommand::To::resumed));
}

}  // namespace detent::cli
