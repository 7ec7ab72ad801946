#pragma once

#include <set>

#include "store/definitions/file_versions.hpp"

namespace detent::store {

/// What the store knows that bears on where a task may run.
struct Placement {
  std::map<std::string, Version, std::less<>> lineages;   ///< Of the services that have files.
  std::map<std::string, std::string, std::less<>> files;  ///< Where each was when it was last applied.
  bool one_machine = true;

  static Placement read(Transaction& transaction);
};

/// Where a node's own copies of files have their tasks run, by service and task.
using OwnFolders = std::map<std::string, std::map<std::string, std::string>>;

/// What a node can run.
struct Capabilities {
  using Names = std::set<std::string, std::less<>>;

  Names classes;
  HeldFiles files;
  Names hosts;  ///< Its name, its machine's names and its addresses, in lower case.
  bool http = false;
  bool everything = false;
  /// The HTTP tasks with a secret that it cannot read. It takes them only if no other node has their secrets.
  std::set<Id> lacks_secrets_of;
  std::shared_ptr<const OwnFolders> folders;  ///< Not stored. It may be null.
  Params problems;  ///< What is wrong on the node: sentences, each with the service that it concerns.

  /// What a node would need that this one lacks, such as `has the class 'x'`. Nothing, if it can run the
  /// task.
  std::string unmet_need(const TaskRow& row, const Placement& placement) const;
  /// The task's `dir` as this node's own copy of the file has it, if that and the stored one are the same
  /// way from their files. Otherwise the stored one.
  std::string folder_of(const Task& task, const Placement& placement) const;

  std::string encode() const;
  static Capabilities decode(std::string_view text);
};

}  // namespace detent::store
