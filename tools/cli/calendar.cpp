#include "cli/commands.hpp"
#include "cli/json_lines.hpp"
#include "cli/options.hpp"
#include "cli/words.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <utility>

namespace detent::cli {
namespace {

/// Holds the three below.
class CalendarCommand : public Command {
 public:
  About about() const override {
    return {"calendar", "List, set and remove calendars of time to keep out of", {"detent calendar list"}};
  }
  void declare(Syntax& /*syntax*/) override {}
  Exit execute() override {
    throw InvalidInput("'calendar' needs list, set or remove\nSee 'detent calendar --help'.");
  }
};

class CalendarListCommand : public StoreCommand {
 public:
  About about() const override { return {"calendar list", "Show the calendars", {"detent calendar list"}}; }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.text("--service", "SERVICE", "Only this service's", service_);
  }

  Exit execute_on(Control& store) override {
    const auto calendars = store.calendars(service_);
    Table table({"NAME", "RULES"});
    for (const auto& calendar : calendars) {
      if (json_) {
        print_json(calendar);
        continue;
      }
      std::string name = path_of(calendar.service, calendar.name);
      for (const std::string_view line : split(trim(calendar.rules), "\n")) {
        table.add({std::exchange(name, {}), trim(line)});
      }
    }
    table.print();
    if (calendars.empty() && !json_) say("There are no calendars.");
    return Exit::success;
  }

  std::string service_;
};

/// `calendar set` and `calendar remove`.
class CalendarEditCommand : public StoreCommand {
 public:
  enum class Edit { set, remove };
  explicit CalendarEditCommand(Edit edit) : setting_(edit == Edit::set) {}

  About about() const override {
    if (setting_) {
      return {"calendar set",
              "Add or overwrite a calendar, and replan the triggers that use it",
              {"detent calendar set holidays 'weekdays sat, sun; annual 12-25'"}};
    }
    return {"calendar remove", "Remove a calendar that nothing uses", {"detent calendar remove holidays"}};
  }

 private:
  void declare_own(Syntax& syntax) override {
    syntax.argument("NAME", "[SERVICE/]NAME of the calendar", name_);
    if (setting_) syntax.argument("RULES", "What it excludes, separated by ';' or line ends", rules_);
    syntax.text("--service", "SERVICE", "The service that NAME is in (default: 'default')", service_);
  }

  Exit execute_on(Control& store) override {
    Target name = new_name(name_, service_);
    if (name.service.empty()) name.service = default_service;
    ChangeCount count{.removed = 1};
    if (setting_) {
      count = store.replace(NamedCalendar{name.service, name.name, rules_});
    } else {
      store.remove_calendar(name.service, name.name);
    }
    if (json_) {
      print_json(count);
    } else {
      say(fmt::format("{} calendar {}.", setting_ ? "Set" : "Removed", path_of(name.service, name.name)));
    }
    return Exit::success;
  }

  bool setting_;
  std::string name_;
  std::string rules_;
  std::string service_;
};

}  // namespace

void add_calendar(Commands& commands) {
  commands.push_back(std::make_unique<CalendarCommand>());
  commands.push_back(std::make_unique<CalendarListCommand>());
  commands.push_back(std::make_unique<CalendarEditCommand>(CalendarEditCommand::Edit::set));
  commands.push_back(std::make_unique<CalendarEditCommand>(CalendarEditCommand::Edit::remove));
}

}  // namespace detent::cli
