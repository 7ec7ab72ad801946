#pragma once

#include <set>

#include "base/machine.hpp"
#include "transaction.hpp"

namespace detent::store {

/// What the store knows that bears on where a task may run.
struct Placement {
  std::set<std::string, std::less<>> services_with_files;
  bool one_machine = true;

  static Placement read(Transaction& transaction);
};

/// What a node can run.
struct Abilities {
  using Names = std::set<std::string, std::less<>>;

  Names classes;
  Names services;  ///< Whose files it has loaded.
  Names hosts;     ///< Its name, its machine's names and its addresses, in lower case.
  bool http = false;
  bool everything = false;

  /// Why it cannot run the task, or nothing if it can.
  std::string objection(const TaskRow& row, const Placement& placement) const;

  std::string encode() const;
  static Abilities decode(std::string_view text);
};

}  // namespace detent::store
