#pragma once

#include <memory>

#include "connection.hpp"
#include "dialect.hpp"
#include "liveness.hpp"

namespace detent::store {

/// The format that this release writes. schema/migrations.cpp brings older ones up to it.
inline constexpr std::int64_t current_format = 2;

/// Throws StoreError unless this release knows that format.
void check_format(std::string_view location, std::int64_t format);

/// Where a store lives. Thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  /// The first call must come before any other thread's.
  virtual std::unique_ptr<Connection> connect() = 0;
  /// Whether `connect` may be called only once, as for a store in memory.
  virtual bool has_one_connection() const { return false; }
  /// With no password in it.
  virtual const std::string& location() const = 0;
  /// Environment variables that may hold its password.
  virtual std::vector<std::string> secret_variables() const { return {}; }
  /// How much of its write-ahead log a reader's open transaction keeps from being reused, or zero if that is
  /// less than `least`. No transaction may be open on `connection`.
  virtual std::int64_t pinned_log_bytes(Connection& /*connection*/, std::int64_t /*least*/) const {
    return 0;
  }

  virtual const Dialect& dialect() const = 0;
  virtual const Liveness& liveness() const = 0;

  /// The store's format, or nothing if it has yet to be created. Throws StoreError if the format is unknown,
  /// or if the place is taken by another program.
  virtual std::optional<std::int64_t> format(Connection& connection) const = 0;
};

struct Opening {
  bool create = false;
  /// A database up to this size is checked for damage from end to end. In a larger one, where that would
  /// delay the start, damage is found when it is read.
  std::int64_t check_up_to_bytes = 8 << 20;
};

}  // namespace detent::store
