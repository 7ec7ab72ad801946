#pragma once

#include <string>

#include "scratch.hpp"

namespace detent::test {

/// A new, empty place for a store, with an operator's SQL shell on it. The conformance suite is linked once
/// with SQLite's definition of this and once with PostgreSQL's.
class StoreUnderTest {
 public:
  StoreUnderTest();

  /// For `Scheduler` and `--db`.
  const std::string& location() const { return location_; }
  const Scratch& scratch() const { return scratch_; }

  /// Puts here a store that a release wrote. tests/proofs/formats has them.
  void restore(const std::string& name) const;
  /// The definition of each table, index, view and trigger, but for the order of a table's columns.
  std::string schema() const;

  /// Runs statements on a connection of its own. Returns the rows, a line each, with `|` between columns and
  /// nothing for NULL, as the shells print them. Throws std::runtime_error with the database's message.
  std::string sql(const std::string& statements) const;

 private:
  Scratch scratch_;
  std::string location_;
};

}  // namespace detent::test
