#pragma once

#include <detent/time.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace detent::store {

/// One SQL value: NULL, an integer or text. It does not own its text. Empty text is NULL, times are
/// milliseconds since 1970, and an enumerator is its name.
class Value {
 public:
  Value() = default;
  Value(std::integral auto number) : number_(static_cast<std::int64_t>(number)), type_(Type::integer) {}
  Value(Instant instant) : Value(instant.time_since_epoch().count()) {}
  Value(std::string_view text)
      : text_(text.data()),
        size_(static_cast<std::uint32_t>(text.size())),
        type_(text.empty() ? Type::null : Type::text) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  template <class Enum>
  requires std::is_enum_v<Enum> Value(Enum value) : Value(to_string(value)) {}
  template <class T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

  bool is_null() const { return type_ == Type::null; }
  bool is_text() const { return type_ == Type::text; }
  std::int64_t integer() const { return type_ == Type::integer ? number_ : 0; }
  std::string_view text() const { return is_text() ? std::string_view(text_, size_) : std::string_view(); }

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
/// Gets each row of a result, which is valid only during the call. It must not use the connection.
using RowHandler = std::function<void(Values row)>;

/// A table and all of its columns, separated by commas. The first is the integer key.
struct Table {
  std::string_view name;
  std::string_view columns;
};

/// What the store needs of a database. Statements are written once, in the SQL that SQLite and PostgreSQL
/// share, with parameters as `?1`, `?2`. Not thread-safe. Every failure is a StoreError.
class Connection {
 public:
  /// Writers take turns: one `write` transaction at a time in the whole store, which sees all earlier ones.
  /// A `read` sees one moment throughout, and waits for nobody.
  enum class Access { read, write };

  virtual ~Connection() = default;

  /// Connects again if the connection has been lost.
  virtual void begin(Access access) = 0;
  /// If it throws, the transaction may or may not have been committed.
  virtual void commit() = 0;
  virtual void rollback() noexcept = 0;

  /// Without a handler, the statement may be held back and sent along with a later one.
  virtual void run(std::string_view sql, Values params, const RowHandler& handler) = 0;
  /// Runs `sql`, which ends in an expression, for the rows in which that expression is one of `keys`.
  /// The keys are all integers or all text. Integers in rising order are the fastest.
  virtual void run_for_keys(std::string_view sql, Values params, Values keys, const RowHandler& handler) = 0;
  /// `cells` are whole rows, one after the other. `insert` takes new rows, and `overwrite` existing ones.
  virtual void insert(const Table& table, Values cells) = 0;
  virtual void overwrite(const Table& table, Values cells) = 0;

  void query(std::string_view sql, std::initializer_list<Value> params = {}, const RowHandler& handler = {}) {
    run(sql, {params.begin(), params.size()}, handler);
  }
  /// The first column of the last row; nothing for NULL or no row.
  std::optional<std::int64_t> integer(std::string_view sql, std::initializer_list<Value> params = {}) {
    std::optional<std::int64_t> result;
    query(sql, params, [&](Values row) {
      if (!row[0].is_null()) result = row[0].integer();
    });
    return result;
  }
  std::vector<std::int64_t> integers(std::string_view sql, std::initializer_list<Value> params = {}) {
    std::vector<std::int64_t> result;
    query(sql, params, [&](Values row) { result.push_back(row[0].integer()); });
    return result;
  }
  void for_ids(std::string_view sql, std::span<const std::int64_t> ids, const RowHandler& handler = {}) {
    if (!ids.empty()) run_for_keys(sql, {}, std::vector<Value>(ids.begin(), ids.end()), handler);
  }
};

}  // namespace detent::store
