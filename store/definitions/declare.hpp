#pragma once

#include "file_versions.hpp"
#include "machine_zone.hpp"

// Making a service equal to its declaration.

namespace detent::store {

/// What a declaration changes, worked out in a read so that a large file does not hold the write lock.
struct DeclarationPlan {
  std::int64_t revision = 0;  ///< Of the service, when the plan was made.
  FileVersion version;
  ZoneMove zone;  ///< Of a file's timers that name none.
  std::vector<std::string> trigger_names;
  std::vector<std::size_t> changed_tasks, changed_triggers, changed_calendars;
  std::vector<Id> dropped_tasks, dropped_triggers;
  std::vector<std::string> dropped_calendars;
};
DeclarationPlan plan_declaration(Transaction& transaction, const Declaration& declaration);

struct Load {
  ChangeCount count;
  bool is_applied = false;
  HeldFile file;
  std::vector<std::string> notes;  ///< What it removed or moved, in words.
};
/// Applies the declaration, unless it is an outdated or a stranger's file. Plans again if the service has
/// changed since.
Load load_declaration(Transaction& transaction, const Declaration& declaration, const DeclarationPlan& plan,
                      const Loader& loader);
/// The same for a caller that is not a node, and is never turned away.
ChangeCount apply_declaration(Transaction& transaction, const Declaration& declaration,
                              const DeclarationPlan& plan);
void set_load_error(Transaction& transaction, const std::string& service, const std::string& error);

}  // namespace detent::store
