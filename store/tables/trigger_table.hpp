#pragma once

#include <deque>

#include "field_cells.hpp"
#include "task_table.hpp"

namespace detent::store {

/// The part of a trigger that each fire changes.
struct Progress {
  Id id = 0;
  TriggerState state = TriggerState::active;  ///< `active`, `paused`, `complete` or `uninstalled`.
  std::optional<Instant> next;
  std::optional<Instant> prev;
  std::int64_t fire_count = 0;
  std::int64_t misfire_count = 0;
  Id last_record = 0;
  std::int64_t records = 0;
  Instant touched;

  auto cells() {
    return std::tie(id, state, next, prev, fire_count, misfire_count, last_record, records, touched);
  }
};

/// Values of `TriggerRow::follows` that are not a task's id.
inline constexpr Id follows_any_task = 0;
inline constexpr Id follows_startup = -1;

struct TriggerRow {
  Id id = 0;
  Id task_id = 0;
  std::string name;
  /// The fields that parse. Without details, it lacks those that firing does not need, and its parameters.
  /// Change it with `define`.
  Trigger definition;
  std::string flaw;    ///< Why a field other than the parameters does not parse.
  std::string params;  ///< As JSON, which a job's own thread decodes.
  Instant anchor;
  std::optional<Instant> spent_until;  ///< The latest of its times in detent_spent.
  Presence presence = Presence::present;
  std::string problem;
  Duration start_delay{};  ///< Its own part of its jitter: each run starts this long after its time.
  Progress progress;

  /// What a fire has no use for, and so does not read.
  struct Details {
    std::string service;
    Origin origin = Origin::added;
    Fingerprint fingerprint = 0;
    std::optional<Id> follows;
    Change change;
    std::vector<Cell> fields;  ///< As they were written.

    auto cells() {
      return std::tie(service, origin, fingerprint, follows, change.what, change.who, change.when);
    }
  };
  std::unique_ptr<Details> details;

  auto cells() { return std::tie(id, task_id, name, anchor, spent_until, presence, problem, start_delay); }

  // These need the details.
  /// `fields` are `cells_of(trigger)`, which the caller may have made ahead.
  void define(const Trigger& trigger, std::vector<Cell> fields);
  void define_zone(const std::string& zone);
  /// The definition, with its service, name and task.
  Trigger whole_definition(const TaskRow& task) const;
};

/// detent_triggers and detent_progress. It holds the rows that it has read and writes them in batches, so
/// that a transition can be written a row at a time and still cost a few statements.
class TriggerTable {
 public:
  TriggerTable(Connection& connection, Counters& counters, ChangeFeed& feed, TaskTable& tasks,
               const Instant& now)
      : connection_(connection), counters_(counters), feed_(feed), tasks_(tasks), now_(now) {}

  enum class Details { without, with };
  /// Null if there is none. The row is valid until `release`.
  TriggerRow* get(Id id, Details details = Details::without);
  /// Spares `get` a statement for each, and their tasks too.
  void preload(std::vector<Id> ids, Details details = Details::without);
  /// Calls `visit` with each that exists, with its details. It releases as it goes.
  void for_each(std::span<const Id> ids, const std::function<void(TriggerRow&)>& visit);
  /// Lets go of all rows, which bounds the memory of an operation on many.
  void release();

  TriggerRow& create();
  /// Call one of these after changing a row. `save` needs the details, and announces the trigger.
  void save(TriggerRow& row);
  void save_progress(TriggerRow& row);

  void write();

 private:
  /// What a row has yet to do in one of the two tables.
  struct Pending {
    bool is_new = false;
    bool is_changed = false;
  };
  struct Held : TriggerRow {
    Pending in_triggers;
    Pending in_progress;
  };

  Connection& connection_;
  Counters& counters_;
  ChangeFeed& feed_;
  TaskTable& tasks_;
  const Instant& now_;
  std::deque<Held> held_;
  std::unordered_map<Id, Held*> by_id_;
  std::vector<Held*> unwritten_;
};

}  // namespace detent::store
