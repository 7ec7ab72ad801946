#pragma once

#include <deque>
#include <unordered_map>

#include "rows.hpp"
#include "sql/database.hpp"

namespace detent::store {

/// A record with what it takes to run it or to tell of it.
struct Attempt {
  RunRow run;
  TaskPtr task;
  std::string trigger;
  std::string trigger_params;
  /// Whether the trigger's next time may hang on this run's end. If not, ending it need not read the trigger.
  bool may_rearm = true;

  // What the job asked for.
  bool uninstall = false;
  std::optional<std::string> job_state;

  Run describe(std::string_view node) const;
};

/// Claims that a change has overtaken. A node in the same process takes back those that have not started.
struct Recall {
  std::vector<Id> halted_tasks;
  std::vector<Id> halted_triggers;
  std::vector<Id> retimed_triggers;  ///< Only claims whose time has yet to come.
  std::vector<Id> records;
  Id last_record = INT64_MAX;  ///< Later claims were made in full knowledge of the change.

  bool empty() const {
    return halted_tasks.empty() && halted_triggers.empty() && retimed_triggers.empty() && records.empty();
  }
};

/// What nodes must read again, or do.
enum class ChangeKind { service, task, all_of_task, trigger, queued, cancel, replace };
std::string_view to_string(ChangeKind kind);
void read_cell(const Value& value, ChangeKind& kind);

/// A connection, and what it remembers from one transaction to the next.
struct Session {
  const Database* database;
  std::unique_ptr<Connection> connection;
  std::optional<std::int64_t> catalog;  ///< `tasks` and `calendars` hold while detent_store.catalog is this.
  std::unordered_map<Id, TaskPtr> tasks;
  std::unordered_map<std::string, Calendar> calendars;
  std::unordered_map<std::string, Schedule> schedules;
};

/// One transaction. It caches the rows that it reads and batches those that it writes, so that a transition
/// can be written a row at a time and still cost a few statements. It rolls back unless committed.
class Transaction {
 public:
  Transaction(Session& session, Connection::Access access, std::string_view actor);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  /// Sends everything that `commit` would, so that the tables are whole.
  void flush();
  void commit();

  /// Set once the write lock is held, so that times rise from one transaction to the next.
  Instant now;
  Recall recall;
  /// The records that ended here without having run: skipped, cancelled, found interrupted.
  std::deque<Attempt> ended;

  Change change(std::string what) const { return {std::move(what), std::string(actor_), now}; }
  bool has_edits() const { return has_edits_; }
  Id last_change() const { return counters_.change; }
  Id last_record() const { return counters_.record; }
  Session& session() { return session_; }

  /// The connection, with every batched write sent.
  Connection& db();
  /// The connection, for a statement that does not depend on batched writes.
  Connection& db_unflushed() { return *session_.connection; }

  void load_tasks(std::vector<Id> ids);
  /// The reference is valid until that task changes.
  const TaskPtr& task(Id id);
  using ServiceAndName = std::pair<std::string_view, std::string_view>;
  /// Spares `find_task` a statement for each of these.
  void find_tasks(std::span<const ServiceAndName> names);
  /// In any presence, or null.
  TaskPtr find_task(std::string_view service, std::string_view name);
  /// Makes an absent task if there is no row, so that others can refer to it.
  TaskPtr reserve_task(std::string_view service, std::string_view name);
  /// A row with no id is new.
  TaskPtr save(TaskRow row);
  /// After a task, or any calendar, was written with `db()`.
  void task_changed(Id id);
  void calendars_changed();
  /// Has other sessions read their tasks and calendars again.
  void catalog_changed();

  enum class Details { without, with };
  void load_triggers(std::vector<Id> ids, Details details);
  /// Null if there is none. Valid until `forget_triggers`.
  TriggerRow* trigger(Id id, Details details = Details::without);
  TriggerRow& new_trigger();
  /// Saves the whole trigger, which must have its details, and announces it. Call it after the last change.
  void save(TriggerRow& row);
  void save_progress(TriggerRow& row);
  /// Bounds the memory of an operation on many triggers.
  void forget_triggers();

  /// A first attempt, linked into the trigger's chain if there is one.
  RunRow new_record(Id task, TriggerRow* trigger, Instant scheduled, std::string_view rule);
  void queue(RunRow run);
  /// Puts a record that never ran into history.
  void archive(Attempt attempt);
  /// Loads what `run` refers to.
  Attempt attempt(RunRow run);

  /// `matters_from` is how soon nodes need to know.
  void announce(ChangeKind kind, Id id, Instant matters_from = Instant::min());
  Instant matters_from() const { return matters_from_; }
  bool has_announced() const { return !announced_.empty(); }

 private:
  struct HeldTrigger : TriggerRow {
    bool is_new = false;
    bool definition_changed = false;
    bool progress_changed = false;
  };
  struct Counters {
    Id task = 0;
    Id trigger = 0;
    Id record = 0;
    Id change = 0;
    std::int64_t catalog = 0;
    auto cells() { return std::tie(task, trigger, record, change, catalog); }
    bool operator==(const Counters&) const = default;
  };

  void write_triggers();
  void write_records();
  void write_announcements();

  Session& session_;
  std::string_view actor_;
  bool committed_ = false;
  bool has_edits_ = false;
  Counters counters_;
  Counters stored_counters_;
  std::unordered_map<std::string, Id>
      task_ids_;  ///< By path. It has 0 for a task that is known not to exist.
  std::deque<HeldTrigger> held_;
  std::unordered_map<Id, HeldTrigger*> triggers_;
  std::vector<HeldTrigger*> unwritten_triggers_;
  std::vector<RunRow> unwritten_queued_;
  std::vector<std::size_t> unwritten_ended_;
  std::vector<std::pair<ChangeKind, Id>> announced_;
  Instant matters_from_ = Instant::max();
};

/// What no two triggers, and no two tasks, have in common.
std::string path_of(std::string_view service, std::string_view name);

/// Sorted, with no repeats.
std::vector<Id> distinct(std::vector<Id> ids);

/// How many rows an operation on many of them holds at once.
inline constexpr std::size_t chunk_rows = 512;

/// Calls `visit` with each trigger that exists, with its details.
void for_each_trigger(Transaction& transaction, std::span<const Id> ids,
                      const std::function<void(TriggerRow&)>& visit);

}  // namespace detent::store
