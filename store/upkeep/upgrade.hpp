#pragma once

#include "store/db/database.hpp"

// Migrating a store that an older release wrote.

namespace detent::store {

/// Hears how an upgrade is going, from any thread. It must not throw, or use the store, whose locks are held.
using UpgradeLog = std::function<void(const std::string& message)>;

/// What to do while nodes of an older release are running.
enum class OlderNodes { refuse, wait };

struct Upgrade {
  OpenTransaction open;
  bool has_migrated;  ///< False if somebody else did it first.
};
/// Migrates the store in a transaction that it leaves open, so that the edit which called for it commits or
/// fails with it. Throws StoreError, having changed nothing.
Upgrade begin_upgrade(const Database& database, Connection& connection, OlderNodes older_nodes,
                      const UpgradeLog& log);

}  // namespace detent::store
