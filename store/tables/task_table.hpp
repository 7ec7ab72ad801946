#pragma once

#include <memory>
#include <unordered_map>

#include "change_feed.hpp"
#include "store/model/fingerprint.hpp"

namespace detent::store {

struct TaskRow {
  Id id = 0;
  Task task;
  Presence presence = Presence::deleted;
  Origin origin = Origin::added;
  Fingerprint fingerprint = 0;  ///< Of what was last added or declared, whatever operators did to it since.
  std::string declared_on;      ///< The machine that a loopback `host` means.
  std::string problem;          ///< Why it cannot run: it is invalid, or not there.
  std::optional<Instant> paused_at;  ///< Since when some hold has covered it.
  bool is_retiring =
      false;  ///< It has been dropped, takes nothing new, and goes when its waiting work has ended.
  bool lost_a_trigger = false;  ///< So its triggers' chains do not hold all of its history.
  Change change;
};
using TaskPtr = std::shared_ptr<const TaskRow>;
using TaskCache = std::unordered_map<Id, TaskPtr>;

/// What no two triggers, and no two tasks, have in common.
std::string path_of(std::string_view service, std::string_view name);

/// detent_tasks, through a cache that outlasts the transaction. Rows are shared, so a save makes a new one.
class TaskTable {
 public:
  TaskTable(Connection& connection, Counters& counters, ChangeFeed& feed, TaskCache& cache)
      : connection_(connection), counters_(counters), feed_(feed), cache_(cache) {}

  /// The reference is valid until that task is saved.
  const TaskPtr& get(Id id);
  /// In any presence, or null.
  TaskPtr find(std::string_view service, std::string_view name);
  /// Makes an absent task if there is no row, so that others can refer to it.
  TaskPtr reserve(std::string_view service, std::string_view name);

  /// These spare `get` and `find` a statement for each.
  void preload(std::vector<Id> ids);
  using ServiceAndName = std::pair<std::string_view, std::string_view>;
  void preload(std::span<const ServiceAndName> names);

  /// Both announce the task. A row with no id is new.
  TaskPtr save(TaskRow row);
  /// Leaves the definition as it was written, which for an invalid task is more than `row.task` holds.
  void save_state(TaskRow row);
  bool has_changed() const { return has_changed_; }

 private:
  TaskPtr keep(TaskRow row);

  Connection& connection_;
  Counters& counters_;
  ChangeFeed& feed_;
  TaskCache& cache_;
  std::unordered_map<std::string, Id> ids_;  ///< By path. It has 0 for a task that is known not to exist.
  bool has_changed_ = false;
};

}  // namespace detent::store
