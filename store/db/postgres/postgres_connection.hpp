#pragma once

#include <set>

#include "wire.hpp"

namespace detent::store::postgres {

/// An SQL call that takes the store's write lock until the transaction ends. Each schema has its own.
std::string take_write_lock();

class PostgresConnection final : public Connection {
 public:
  /// Connects when it is first used. With no `schema`, names are looked up as the server is set to.
  PostgresConnection(Address address, std::string schema)
      : address_(std::move(address)), schema_(std::move(schema)) {}

  void confine_to(const std::string& schema);
  /// Whether the client asked the server for a search path.
  bool asks_for_search_path();

  void begin(Access access) override;
  void commit() override;
  void rollback() noexcept override;
  void run(std::string_view sql, Values params, const RowHandler& handler) override;
  void run_for_keys(const KeyedSql& sql, Values params, Values keys, const RowHandler& handler) override;
  void script(const std::string& sql) override;
  void insert(const Table& table, Values cells) override;
  void overwrite(const Table& table, Values cells) override;

 private:
  std::unique_ptr<Wire> open() const;
  /// Connects if need be, unless that would lose a transaction, and hangs up if `action` throws.
  /// `opening` begins a transaction.
  void use(const std::function<void(Wire&)>& action, std::string_view opening = {});
  /// For the session, or behind a pooler for the transaction.
  void queue_settings(Wire& wire) const;
  std::string find_lock_holder() const;
  void vacuum() noexcept;

  Address address_;
  std::string schema_;
  std::unique_ptr<Wire> wire_;
  std::optional<Access> transaction_;  ///< The one that is open.
  std::unique_ptr<Wire> vacuum_wire_;
  std::set<std::string> tables_to_vacuum_;
  std::size_t passing_rows_ = 0;  ///< Since the last vacuum.
};

}  // namespace detent::store::postgres
