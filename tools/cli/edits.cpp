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
    const ChangeCount count = store.reschedule(name_, schedule_, new_zone_);
    const TriggerInfo info = store.trigger(name_);
    const Trigger& trigger = info.trigger;
    if (json_) {
      print_json(info, zone());
      return Exit::success;
    }
    say(fmt::format("{} {}: {}.", count.changed > 0 ? "Rescheduled" : "Unchanged:",
                    path_of(trigger.service, trigger.name), schedule_words(trigger, zone())));
    if (info.declared && count.changed > 0) say("This holds until the timer's own declaration changes.");
    const Target target(trigger.service, trigger.name, Target::Kind::trigger);
    for (const Run& run : store.runs({.target = target, .statuses = {RunStatus::queued}, .limit = 1})) {
      say(fmt::format("Run {0}, for {1}, is still to run; `detent cancel {0}` drops it.", run.id,
                      local_time(run.scheduled_time, zone())),
          Colour::yellow);
    }
    show_outlook(store, target, zone());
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
    syntax.flag("--discard", "Remove a task although it has waiting one-shots or queued runs", discard_);
  }

  Exit execute_on(Control& store) override {
    const Removal removal =
        store.remove(selection_.target(), discard_ ? IfWaiting::discard : IfWaiting::refuse);
    const Target& target = removal.target;
    if (json_) {
      print_json(removal);
      return Exit::success;
    }
    const bool with_triggers = target.kind == Target::Kind::task && removal.triggers > 0;
    say(fmt::format("Removed {}{}.", describe(target),
                    with_triggers ? " and " + counted(removal.triggers, "trigger") : ""));
    if (removal.cancelled > 0) say(fmt::format("Cancelled {}.", counted(removal.cancelled, "waiting run")));
    if (!removal.in_time) say("Not in time: a run had already begun.", Colour::yellow);
    return Exit::success;
  }

  Selection selection_;
  bool discard_ = false;
};

/// `pause` and `resume`.
class SwitchCommand : public StoreCommand {
 public:
  enum class To { paused, resumed };
  explicit SwitchCommand(To to) : pausing_(to == To::paused) {}

  About about() const override {
    if (pausing_) {
      return {
          "pause",
          "Stop firing a trigger, a task, a service or everything",
          {"detent pause backup", "detent pause --service billing --until 'in 2h' --reason 'new schema'"}};
    }
    return {"resume",
            "Lift the pause at that level, or revive what was uninstalled",
            {"detent resume backup", "detent resume --all"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    selection_.declare(syntax, "[SERVICE/]NAME of a trigger or a task", Syntax::Times::optional);
    syntax.flag("--all", "Everything in the store", all_);
    if (!pausing_) return;
    syntax.text("--until", "TIME", "When the pause ends by itself: ISO 8601, or 'in 2h'", until_);
    syntax.text("--reason", "TEXT", "Why, for whoever finds it paused", reason_);
    declare_zone(syntax);
  }

  Exit execute_on(Control& store) override {
    if (all_ != selection_.is_empty()) throw InvalidInput("give a NAME or --service, or else --all");
    pausing_ ? pause(store) : resume(store);
    return Exit::success;
  }

  void pause(Control& store) const {
    const Target target = selection_.resolve(store);
    store.pause(target, {until_.empty() ? std::nullopt
                                        : std::optional(parse_time("--until", until_, zone(), store.now())),
                         reason_});
    const std::vector<Hold> holds = store.holds(target);
    if (json_) return print_outcome(target, holds);
    const auto own =
        std::ranges::find(holds, describe(target), [](const Hold& hold) { return describe(hold.target); });
    if (own == holds.end())
      return say(fmt::format("There is nothing left to pause in {}.", describe(target)));
    say(fmt::format("Paused {}{}.", describe(target),
                    own->until ? " until " + local_time(own->until, zone()) : ""));
    if (!own->until && !until_.empty())
      say("It was already paused with no end, and stays so.", Colour::yellow);
  }

  void resume(Control& store) const {
    const auto [target, holds] = store.resume(selection_.target());
    if (json_) return print_outcome(target, holds);
    say(fmt::format("Resumed {}.", describe(target)));
    show_holds(holds, "Still paused", zone());
    show_outlook(store, target, zone());
  }

  void print_outcome(const Target& target, const std::vector<Hold>& holds) const {
    print_fields({{"subject", describe(target)}, {"paused", pausing_}, {"holds", std::ssize(holds)}});
  }

  bool pausing_;
  Selection selection_;
  bool all_ = false;
  std::string until_;
  std::string reason_;
};

class SkipCommand : public StoreCommand {
 public:
  About about() const override {
    return {"skip", "Skip a trigger's next time, with a record", {"detent skip backup"}};
  }

 private:
  void declare_own(Syntax& syntax) override { syntax.argument("NAME", "[SERVICE/]NAME of a trigger", name_); }

  Exit execute_on(Control& store) override {
    const Instant time = store.skip(name_);
    if (json_) {
      print_fields({{"time", format_instant(time, zone())}});
      return Exit::success;
    }
    say(fmt::format("Skipped {}.", local_time(time, zone())));
    show_outlook(store, name_, zone());
    return Exit::success;
  }

  std::string name_;
};

}  // namespace

void add_edits(Commands& commands) {
  commands.push_back(std::make_unique<RescheduleCommand>());
  commands.push_back(std::make_unique<RemoveCommand>());
  commands.push_back(std::make_unique<SwitchCommand>(SwitchCommand::To::paused));
  commands.push_back(std::make_unique<SwitchCommand>(SwitchCommand::To::resumed));
  commands.push_back(std::make_unique<SkipCommand>());
}

}  // namespace detent::cli
