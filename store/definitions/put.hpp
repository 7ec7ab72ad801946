#pragma once

#include "store/tables/transaction.hpp"

// Adding and changing definitions.

namespace detent::store {

/// What happens when the name is in use.
enum class Put {
  add,      ///< Nothing, if it was added like this or is like this now; otherwise a Conflict.
  offer,    ///< It is overwritten, unless it was last offered like this.
  replace,  ///< It is overwritten, as an operator's edit.
  replan,   ///< The same, and a relative one-shot counts from now even if its text is unchanged.
  declare,  ///< It is overwritten, and its service's declaration owns it.
};

/// Returns the commands whose variables have changed, for `validate_triggers_params` once their triggers have
/// been put too.
[[nodiscard]] std::vector<Id> put_tasks(Transaction& transaction, std::span<const Task> tasks, Put put,
                                        ChangeCount& count);

/// A trigger, and where it goes.
struct Placed {
  const Trigger* trigger;
  const std::string* service;
  const std::string* name;
};
void put_triggers(Transaction& transaction, std::span<const Placed> triggers, Put put, ChangeCount& count);
ChangeCount put_all(Transaction& transaction, std::span<const Trigger> triggers, std::span<const Task> tasks,
                    Put put);

ChangeCount reschedule(Transaction& transaction, const Target& target, std::string_view schedule,
                       std::string_view zone);

}  // namespace detent::store
