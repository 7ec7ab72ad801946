#pragma once

#include <detent/error.hpp>
#include <detent/time.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace detent::store {

/// One SQL value: NULL, an integer or text. It does not own its text. Empty text is NULL, times are
/// milliseconds since 1970, durations are milliseconds, and an enumerator is its name.
class Value {
 public:
  Value() = default;
  Value(std::integral auto number) : number_(static_cast<std::int64_t>(number)), type_(Type::integer) {}
  Value(Instant instant) : Value(instant.time_since_epoch().count()) {}
  Value(Duration duration) : Value(duration.count()) {}
  Value(std::string_view text)
      : text_(text.data()),
        size_(static_cast<std::uint32_t>(text.size())),
        type_(text.empty() ? Type::null : Type::text) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  template <class Enum>
    requires std::is_enum_v<Enum>
  Value(Enum value) : Value(to_string(value)) {}
  template <class T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

  bool is_null() const { return type_ == Type::null; }
  bool is_text() const { return type_ == Type::text; }
  std::int64_t integer() const { return type_ == Type::integer ? number_ : 0; }
  std::string_view text() const { return is_text() ? std::string_view(text_, size_) : std::string_view(); }
  bool operator==(const Value& other) const {
    return type_ == other.type_ && integer() == other.integer() && text() == other.text();
  }

 private:
  enum class Type { null, integer, text };

  union {
    std::int64_t number_ = 0;
    const char* text_;
  };
  std::uint32_t size_ = 0;
  Type type_ = Type::null;
};

using Values = std::span<const Value>;

/// Whether each column has more than one value, given whole rows one after the other.
std::vector<bool> varying_columns(Values cells, std::size_t width);

/// Gets each row of a result, which is valid only during the call. It must not use the connection.
using RowHandler = std::function<void(Values row)>;

/// A table, and those of its columns that are read and written together. The first is the integer key.
struct Table {
  /// Rows that are `passing` are soon deleted again.
  enum class Rows { lasting, passing };

  /// `columns` are separated by commas.
  Table(std::string name, std::string_view columns, Rows rows = Rows::lasting);
  /// `SELECT` the columns `FROM` the table, then `rest`.
  std::string select(std::string_view rest) const;

  std::string name;
  std::vector<std::string> columns;
  Rows rows;
};

/// A statement that ends in an expression: the key by which its rows are chosen.
struct KeyedSql {
  KeyedSql(const std::convertible_to<std::string_view> auto& text, std::string_view joined_key = {})
      : text(text), joined_key(joined_key) {}

  std::string_view text;
  /// The key of a second table, if that is joined row for row on equal keys.
  std::string_view joined_key;
};

/// Somebody else held a lock for too long.
class Locked : public StoreError {
 public:
  using StoreError::StoreError;
};

/// What the store needs of a database. Statements are written once, in the SQL that SQLite and PostgreSQL
/// share, with parameters as `?1`, `?2`. Not thread-safe. Every failure is a StoreError.
class Connection {
 public:
  /// Writers take turns: one `write` transaction at a time in the whole store, which sees all earlier ones.
  /// A `read` sees one moment throughout, and waits for nobody.
  /// `maintenance` is a write that may take hours, for when no node is running.
  enum class Access { read, write, maintenance };

  virtual ~Connection() = default;

  /// Connects again if the connection has been lost.
  virtual void begin(Access access) = 0;
  /// If it throws, the transaction may or may not have been committed.
  virtual void commit() = 0;
  virtual void rollback() noexcept = 0;

  /// Without a handler, the statement may be held back and sent along with a later one.
  virtual void run(std::string_view sql, Values params, const RowHandler& handler) = 0;
  /// Runs `sql` for the rows that have one of `keys`, which are all integers or all text. Integers in rising
  /// order are the fastest.
  virtual void run_for_keys(const KeyedSql& sql, Values params, Values keys, const RowHandler& handler) = 0;
  /// Runs several statements.
  virtual void script(const std::string& sql) = 0;
  /// `cells` are whole rows, one after the other. `insert` takes new rows, and `overwrite` existing ones.
  virtual void insert(const Table& table, Values cells) = 0;
  virtual void overwrite(const Table& table, Values cells) = 0;

  void query(std::string_view sql, std::initializer_list<Value> params = {}, const RowHandler& handler = {}) {
    run(sql, {params.begin(), params.size()}, handler);
  }
  /// The first column of the last row; nothing for NULL or no row.
  std::optional<std::int64_t> integer(std::string_view sql, std::initializer_list<Value> params = {});
  /// The first column of each row.
  std::vector<std::int64_t> integers(std::string_view sql, Values params);
  std::vector<std::int64_t> integers(std::string_view sql, std::initializer_list<Value> params = {}) {
    return integers(sql, Values(params.begin(), params.size()));
  }
  void for_ids(const KeyedSql& sql, std::span<const std::int64_t> ids, const RowHandler& handler = {});
};

/// A transaction on a connection, which rolls back unless it is committed.
class OpenTransaction {
 public:
  OpenTransaction(Connection& connection, Connection::Access access);
  void commit();

 private:
  struct RollBack {
    void operator()(Connection* connection) const { connection->rollback(); }
  };
  std::unique_ptr<Connection, RollBack> connection_;
};

}  // namespace detent::store
