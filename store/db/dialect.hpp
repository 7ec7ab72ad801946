#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace detent::store {

/// How a table's rows change, for a database that has to clear old versions away.
enum class Churn {
  updated,     ///< Many rows, each updated again and again.
  heartbeats,  ///< A few rows, updated all the time.
  passing      ///< However few rows it holds, very many versions pass through it.
};

/// The SQL that differs between databases. Arguments and results are SQL.
class Dialect {
 public:
  /// A 64-bit integer type.
  virtual std::string_view integer() const = 0;
  /// A text type that sorts by its bytes.
  virtual std::string_view text() const = 0;
  /// What follows a table's columns: to have it refuse values of the wrong type, or to suit its churn.
  virtual std::string_view strict() const = 0;
  virtual std::string_view storage(Churn churn) const = 0;

  /// An operator like `<>` to which NULL is a value.
  virtual std::string_view differs() const = 0;
  /// An operator like `LIKE` that ignores the case of ASCII letters.
  virtual std::string_view like() const = 0;
  /// The database's time, in milliseconds since 1970.
  virtual std::string now() const = 0;
  /// Who is editing.
  virtual std::string editor() const = 0;
  /// From milliseconds to a time as the views show it, and back. `read_time` gives NULL for nonsense.
  virtual std::string show_time(std::string_view milliseconds) const = 0;
  virtual std::string read_time(std::string_view time) const = 0;

  /// The statement `ALTER TABLE table change`, which no view or trigger of a user's can fail.
  virtual std::string alter_table(std::string_view table, std::string_view change) const = 0;
  /// Lets a table that has no primary key be updated although it is replicated.
  virtual std::string identify_by_whole_row(std::string_view table) const = 0;
  /// Makes a view, or replaces one and keeps what users have granted or built on it. A replacement may only
  /// add columns, at the end.
  virtual std::string define_view(std::string_view name, std::string_view select) const = 0;
  /// Has `body` run, holding the store's write lock, for each row of an `insert`, `update` or `delete`.
  /// It follows `define_view`.
  virtual std::string instead_of(std::string_view event, std::string_view view,
                                 std::string_view body) const = 0;
  /// Has `body` run as well, for each row of an `update` that sets `column`, even to the value that it had.
  virtual std::string also_when_set(std::string_view view, std::string_view column,
                                    std::string_view body) const = 0;
  /// A statement, for `instead_of`, that fails the edit.
  virtual std::string refuse_if(std::string_view condition, std::string_view message) const = 0;

  /// An integer expression that differs once the server has been restarted or replaced.
  virtual std::string_view server_start() const = 0;
  /// An expression for the store's format, and the statements that set it.
  virtual std::string_view format() const = 0;
  virtual std::string set_format(std::int64_t format) const = 0;
  /// A query for the columns of tables named `detent_...`, in order: the table's name, the column's, whether
  /// it is an integer, and whether it is in the primary key.
  virtual std::string_view list_columns() const = 0;

 protected:
  ~Dialect() = default;
};

}  // namespace detent::store
