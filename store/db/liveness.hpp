#pragma once

#include <filesystem>

#include "connection.hpp"

namespace detent::store {

/// On a database server, a node that has not renewed its lease for this long is dead.
inline constexpr Duration lease = std::chrono::seconds(10);

/// How the nodes of a store tell each other alive from dead. Each node holds a lock on its journal, which
/// speaks for it on its own machine. Thread-safe.
class Liveness {
 public:
  /// Where this machine keeps the journal that `token` names. Nothing, if no other process can see the store.
  virtual std::optional<std::filesystem::path> journal_path(std::string_view token) const = 0;

  /// Whether nodes may be on different machines. They then renew leases, and go by the server's clock.
  virtual bool has_leases() const { return false; }
  /// Nothing unless there are leases.
  virtual std::optional<Instant> server_time(Connection& /*connection*/) const { return std::nullopt; }

  virtual bool is_dead(std::string_view token, bool has_lease_expired) const = 0;

 protected:
  ~Liveness() = default;
};

}  // namespace detent::store
