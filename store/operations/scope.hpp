#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

/// What a Target turned out to mean: one trigger, one task, one service, or all.
struct Scope {
  std::string service;
  TaskPtr task;  ///< For a trigger too.
  Id trigger = 0;
};

/// What a name means that a task shares with one of its several triggers.
enum class Prefer {
  task,
  trigger,
  task_always,  ///< Even if that is its only trigger.
};

/// Throws NotFound, with the nearest name, or InvalidInput if several services have the name.
Scope resolve(Transaction& transaction, const Target& target, Prefer prefer = Prefer::task);
/// The target with its service and kind filled in.
Target resolved(const Target& target, const Scope& scope);
/// Also throws unless the target is one trigger, or a task with just one.
TriggerRow& resolve_trigger(Transaction& transaction, const Target& target);

/// The tasks that are there, or the one that was named.
std::vector<TaskPtr> tasks_in(Transaction& transaction, const Scope& scope, std::int64_t skip = 0,
                              std::int64_t limit = INT64_MAX);
/// Those of a task's triggers that have not been removed.
std::vector<Id> triggers_of(Transaction& transaction, Id task, std::int64_t limit = INT64_MAX);

/// Throws Conflict for a task that is invalid, not there or retiring.
void require_runnable(const TaskRow& task);
/// Throws NotFound for a task that a trigger names.
TaskPtr require_task(Transaction& transaction, const std::string& service, const std::string& name);

}  // namespace detent::store
