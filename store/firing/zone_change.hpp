#pragma once

#include <set>

#include "store/tables/transaction.hpp"

// The store holds the rules of each tzdata zone that its triggers and calendars use, and all plan by those.
// So a node or a command on a machine with other files agrees with the rest.

namespace detent::store {

/// The zone with the store's rules, or this machine's if the store has none. It is cached as tasks are.
/// Throws InvalidInput.
Zone zone_in_force(Transaction& transaction, const std::string& name);

/// Stores this machine's rules for the zones that `zone_in_force` has found the store to lack. Call it before
/// planning a new definition.
void record_zones(Transaction& transaction);

/// How this machine's files stand to the store's rules.
struct ZoneComparison {
  bool has_news = false;            ///< Whether `adopt_zones` has anything to write.
  std::vector<std::string> behind;  ///< The zones whose files here are older.
  /// Those that invalid triggers name and this machine knows. The node that checked them may not have.
  std::set<std::string> of_invalid_triggers;
};
/// It reads no valid trigger.
ZoneComparison compare_zones(Transaction& transaction);

struct ZoneChange {
  std::vector<std::string> zones;
  std::size_t moved = 0;  ///< How many triggers have another next time.
};
/// Takes the rules that this machine has newer, and moves next times so that no local time is lost or
/// repeated.
ZoneChange adopt_zones(Transaction& transaction);

}  // namespace detent::store
