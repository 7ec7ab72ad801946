#pragma once

#include "store/firing/timing.hpp"

// Checking a stored trigger against its schedule, its calendars and the other triggers.

namespace detent::store {

/// Parses a trigger that has its details, clears its `problem` and sets `follows`. Throws InvalidInput.
Timing compile_trigger(Transaction& transaction, TriggerRow& row, const Schedule& schedule);
/// The same for a row that an operator may have written. If it is invalid, that becomes its `problem`.
std::optional<Timing> check_trigger(Transaction& transaction, TriggerRow& row);

/// Checks the trigger again. One that has stopped being invalid starts over, unless it still has a next time.
void recheck(Transaction& transaction, TriggerRow& row);

/// The same for each invalid trigger of a task that has changed or come back.
void recheck_triggers_of(Transaction& transaction, Id task);

/// Throws InvalidInput if the parameters of a valid trigger of these tasks could not reach its job.
void validate_triggers_params(Transaction& transaction, std::span<const Id> tasks);

/// Saves a trigger that has been checked, as invalid if it closes a cycle.
void save_unless_cyclic(Transaction& transaction, TriggerRow& row);

/// The cycle in words, if the `after` triggers that lead on from these tasks form one.
std::optional<std::string> find_stored_cycle(Transaction& transaction, std::vector<Id> tasks);

}  // namespace detent::store
