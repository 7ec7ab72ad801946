#pragma once

#include "store/tables/transaction.hpp"

// Making a service equal to its declaration.

namespace detent::store {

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

}  // namespace detent::store
