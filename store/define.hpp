#pragma once

#include "transaction.hpp"

// Adding and changing definitions.

namespace detent::store {

/// What happens when the name is in use.
enum class Put {
  add,      ///< Nothing, if it was added like this or is like this now; otherwise a Conflict.
  offer,    ///< It is overwritten, unless it was last offered like this.
  replace,  ///< It is overwritten, as an operator's edit.
  declare,  ///< It is overwritten, and its service's declaration owns it.
};

void put_tasks(Transaction& transaction, std::span<const Task> tasks, Put put, ChangeCount& count);

/// A trigger, and where it goes.
struct Placed {
  const Trigger* trigger;
  const std::string* service;
  const std::string* name;
};
void put_triggers(Transaction& transaction, std::span<const Placed> triggers, Put put, ChangeCount& count);
ChangeCount put_all(Transaction& transaction, std::span<const Trigger> triggers, std::span<const Task> tasks,
                    Put put);

void reschedule(Transaction& transaction, const Target& target, std::string_view schedule,
                std::string_view zone);

/// The current definition, without the parts that do not parse.
Trigger definition_of(const TriggerRow& row, const TaskRow& task);

/// What a declaration changes, worked out in a read so that a large file does not hold the write lock.
struct DeclarationPlan {
  std::int64_t revision = 0;  ///< Of the service, when the plan was made.
  bool had_error = false;
  std::string old_file;
  std::vector<std::string> trigger_names;
  std::vector<std::size_t> changed_tasks, changed_triggers, changed_calendars;
  std::vector<Id> dropped_tasks, dropped_triggers;
  std::vector<std::string> dropped_calendars;
};
DeclarationPlan plan_declaration(Transaction& transaction, const Declaration& declaration);
/// Plans again if the service has changed since.
ChangeCount apply_declaration(Transaction& transaction, const Declaration& declaration,
                              const DeclarationPlan& plan);
void set_load_error(Transaction& transaction, const std::string& service, const std::string& error);

/// Follow these with `apply_calendars`.
void store_calendar(Transaction& transaction, const std::string& service, const NamedCalendar& calendar,
                    Put put, ChangeCount& count);
void erase_calendar(Transaction& transaction, std::string_view service, std::string_view name);
/// Checks the service's calendars, and replans the triggers that use any. Returns one that this left invalid.
std::optional<std::string> apply_calendars(Transaction& transaction, const std::string& service);

ChangeCount replace_calendar(Transaction& transaction, const NamedCalendar& calendar);
void remove_calendar(Transaction& transaction, const std::string& service, std::string_view name);

/// Checks and plans what operators have written to the views. Unless a node was `watching`, and so sees an
/// edit at once, a new schedule counts from the time of its edit.
void settle_edits(Transaction& transaction, bool watching);

}  // namespace detent::store
