#pragma once

#include <set>

#include "store/definitions/file_versions.hpp"

namespace detent::store {

/// What the store knows that bears on where a task may run.
struct Placement {
  std::map<std::string, Version, std::less<>> lineages;  ///< Of the services that have files.
  bool one_machine = true;

  static Placement read(Transaction& transaction);
};

/// What a node can run.
struct Capabilities {
  using Names = std::set<std::string, std::less<>>;

  Names classes;
  HeldFiles files;
  Names hosts;  ///< Its name, its machine's names and its addresses, in lower case.
  bool http = false;
  bool everything = false;
  Params problems;  ///< What is wrong on the node: sentences, each with the service that it concerns.

  /// What a node would need that this one lacks, such as `has the class 'x'`. Nothing, if it can run the
  /// task.
  std::string unmet_need(const TaskRow& row, const Placement& placement) const;

  std::string encode() const;
  static Capabilities decode(std::string_view text);
};

}  // namespace detent::store
