#pragma once

#include <detent/records.hpp>

#include <memory>
#include <tuple>
#include <utility>

#include "sql/connection.hpp"
#include "store/model/timer_names.hpp"

// The tables' rows. Each `cells()` lists the members in the order of its table's columns.

namespace detent::store {

using Id = std::int64_t;

/// Both keep history. A `deleted` row is also gone from the views, as someone who wrote DELETE expects.
enum class Presence { present, removed, deleted };

/// Who owns a definition. A service's declaration owns all but the `added`.
enum class Origin {
  added,
  declared,
  unnamed,  ///< Declared without a name.
  dropped,  ///< Declared once, and no longer.
};

std::string_view to_string(Presence presence);
std::string_view to_string(Origin origin);

struct TaskRow {
  Id id = 0;
  Task task;
  Presence presence = Presence::deleted;
  Origin origin = Origin::added;
  Fingerprint fingerprint = 0;  ///< Of what was last added or declared, whatever operators did to it since.
  std::string declared_on;      ///< The machine that a loopback `host` means.
  std::string problem;          ///< Why it cannot run: it is invalid, or not there.
  std::optional<Instant> paused_at;
  bool lost_a_trigger = false;  ///< So its triggers' chains do not hold all of its history.
  Change change;

  /// Text that cannot be understood becomes the `problem`.
  static TaskRow read(Values values);
  void write(Connection& connection, bool is_new) const;
  void note_absence();
};
using TaskPtr = std::shared_ptr<const TaskRow>;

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

/// Text is as it was written, since an operator's may not parse. Empty is the default.
struct TriggerRow {
  Id id = 0;
  Id task_id = 0;
  std::string name;
  std::string schedule;
  std::string zone;
  int priority = 5;
  std::optional<Instant> start;
  std::optional<Instant> end;
  std::string misfire;
  std::string calendar;
  std::string jitter;
  std::string params;
  Instant anchor;
  std::optional<Instant> spent_until;  ///< The latest of its times in detent_spent.
  Presence presence = Presence::present;
  std::string problem;
  Progress progress;

  /// What a fire has no use for, and so does not read.
  struct Details {
    std::string service;
    std::string description;
    Origin origin = Origin::added;
    Fingerprint fingerprint = 0;
    std::optional<Id> follows;
    Change change;

    auto cells() {
      return std::tie(service, description, origin, fingerprint, follows, change.what, change.who,
                      change.when);
    }
  };
  std::unique_ptr<Details> details;

  auto cells() {
    return std::tie(id, task_id, name, schedule, zone, priority, start, end, misfire, calendar, jitter,
                    params, anchor, spent_until, presence, problem);
  }
};

/// One attempt, or one record of skipped times, in whichever table it is.
struct RunRow {
  Id seq = 0;
  Id first_seq = 0;  ///< Of the run's first attempt, unless this is it.
  int attempt = 1;
  Id task_id = 0;
  Id trigger_id = 0;
  Id previous = 0;           ///< The trigger's record before this one.
  std::int64_t ordinal = 0;  ///< This record's place among the trigger's.
  std::int64_t fire_count = 0;
  Instant scheduled;
  std::string rule;
  std::string params;  ///< The run's own.

  int retried = 0;
  int recovered = 0;
  bool by_hand = false;  ///< An operator asked for this attempt, so a pause does not hold it.
  Instant not_before;
  Instant queued_at;

  Id node = 0;
  std::optional<Instant> started;
  Instant finished;
  RunStatus status = RunStatus::queued;
  std::int64_t missed = 0;
  std::string message;
  std::string output;

  RunId run_id() const { return first_seq != 0 ? first_seq : seq; }
  /// Whether it is a due time that nothing has been done about yet, beyond claiming it.
  bool is_plain_fire() const;

  auto record_cells() {
    return std::tie(seq, first_seq, attempt, task_id, trigger_id, previous, ordinal, fire_count, scheduled,
                    rule, params);
  }
  auto queued_cells() {
    return std::tuple_cat(record_cells(), std::tie(retried, recovered, by_hand, not_before, queued_at));
  }
  auto live_cells() {
    return std::tuple_cat(record_cells(), std::tie(retried, recovered, by_hand, node, started));
  }
  auto past_cells() {
    return std::tuple_cat(record_cells(), std::tie(node, started, finished, status, missed, message, output));
  }

  static RunRow read_queued(Values row);
  static RunRow read_live(Values row);
  static RunRow read_past(Values row);
};

/// Values of `RunRow::rule` beside the misfire rules.
namespace rule {
inline constexpr const char* manual = "manual";
inline constexpr const char* backfill = "backfill";
inline constexpr const char* after = "after";
inline constexpr const char* alert = "alert";  ///< Started by `after *`, or by something that was.
inline constexpr const char* overlap = "overlap";
inline constexpr const char* veto = "veto";
inline constexpr const char* paused = "paused";
inline constexpr const char* changed = "changed";
inline constexpr const char* removed = "removed";
inline constexpr const char* past = "past";
}  // namespace rule

extern const Table tasks_table;
extern const Table triggers_table;
extern const Table progress_table;
extern const Table queued_table;
extern const Table live_table;
extern const Table past_table;
extern const Table changes_table;

/// `SELECT` all the columns `FROM` the table, then `rest`.
std::string select_from(const Table& table, std::string_view rest);

void read_cell(const Value& value, std::integral auto& number) {
  number = static_cast<std::remove_reference_t<decltype(number)>>(value.integer());
}
inline void read_cell(const Value& value, std::string& text) {
  if (!value.is_null() || !text.empty()) text = value.text();
}
inline void read_cell(const Value& value, Instant& instant) { instant = Instant(Duration(value.integer())); }
inline void read_cell(const Value& value, TriggerState& state) { state = parse_trigger_state(value.text()); }
inline void read_cell(const Value& value, RunStatus& status) { status = parse_run_status(value.text()); }
inline void read_cell(const Value& value, NodeInfo::State& state) { state = parse_node_state(value.text()); }
void read_cell(const Value& value, Presence& presence);
void read_cell(const Value& value, Origin& origin);
template <class T>
void read_cell(const Value& value, std::optional<T>& optional) {
  optional.reset();
  if (!value.is_null()) read_cell(value, optional.emplace());
}

/// Reads the start of `row` into a tuple of references, and returns the rest.
template <class... Cells>
Values read_cells(Values row, const std::tuple<Cells&...>& cells) {
  const Value* value = row.data();
  std::apply([&](auto&... cell) { (read_cell(*value++, cell), ...); }, cells);
  return row.subspan(sizeof...(Cells));
}

template <class... Cells>
void append_cells(std::vector<Value>& values, const std::tuple<Cells&...>& cells) {
  std::apply([&](const auto&... cell) { (values.emplace_back(cell), ...); }, cells);
}

}  // namespace detent::store
