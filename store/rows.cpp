#include "rows.hpp"

#include <sstream>

#include "base/enum_names.hpp"
#include "base/utf8.hpp"
#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

constexpr std::array<std::string_view, 3> presences{"present", "removed", "deleted"};
constexpr std::array<std::string_view, 4> origins{"added", "declared", "unnamed", "dropped"};

/// The members of a task that are stored as text for operators to edit.
struct TaskText {
  std::string url, method, headers, params, concurrency, overlap, timeout, backoff, recover, env;

  static TaskText of(const Task& task) {
    const bool is_http = !task.http.urls.empty();
    return {fmt::format("{}", fmt::join(task.http.urls, " ")),
            is_http ? task.http.method : "",
            encode_params(task.http.headers),
            encode_params(task.params),
            task.concurrency == Task::unlimited ? "unlimited" : std::to_string(task.concurrency),
            std::string(to_string(task.overlap)),
            task.timeout ? format_duration(*task.timeout) : "",
            task.backoff.text(),
            task.recover ? "true" : "false",
            encode_params(task.env)};
  }

  /// Throws InvalidInput.
  void parse_into(Task& task) const {
    std::istringstream urls(url);
    for (std::string one; urls >> one;) task.http.urls.push_back(one);
    if (!method.empty()) task.http.method = trim(method);
    for (char& letter : task.http.method)
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    decode_params("headers", headers, task.http.headers);
    decode_params("params", params, task.params);
    decode_params("env", env, task.env);
    if (!overlap.empty()) task.overlap = parse_overlap(overlap);
    if (!timeout.empty()) task.timeout = parse_duration(timeout);
    if (!backoff.empty()) task.backoff = Backoff::parse(backoff);
    if (!concurrency.empty()) task.concurrency = parse_concurrency(concurrency);
    if (!recover.empty()) {
      constexpr std::array<std::string_view, 4> truths{"false", "true", "0", "1"};
      task.recover = parse_name<int>("a value for recover", truths, recover) % 2 == 1;
    }
  }
};

auto task_cells(auto& row, auto& text) {
  auto& task = row.task;
  return std::tie(row.id, task.service, task.name, task.description, task.class_name, task.command, text.url,
                  text.method, text.headers, task.http.body, text.params, text.concurrency, text.overlap,
                  text.timeout, task.retries, text.backoff, text.recover, task.host, task.shell, task.dir,
                  task.user, text.env, task.uninstall_status, row.presence, row.origin, row.fingerprint,
                  row.declared_on, row.problem, row.paused_at, row.lost_a_trigger, row.change.what,
                  row.change.who, row.change.when);
}

}  // namespace

constexpr Table tasks_table{
    "detent_tasks",
    "id, service, name, description, class, command, url, method, headers, body, params, concurrency, "
    "overlap, "
    "timeout, retries, backoff, recover, host, shell, dir, run_as, env, uninstall_status, presence, origin, "
    "fingerprint, declared_on, problem, paused_at, lost_a_trigger, change, changed_by, changed_at"};
constexpr Table triggers_table{
    "detent_triggers",
    "id, task_id, name, schedule, zone, priority, start_at, end_at, misfire, calendar, jitter, params, "
    "anchor, "
    "spent_until, presence, problem, service, description, origin, fingerprint, follows, change, changed_by, "
    "changed_at"};
constexpr Table progress_table{
    "detent_progress",
    "id, state, next_at, prev_at, fire_count, misfire_count, last_record, records, touched_at"};
#define RECORD_COLUMNS                                                                                \
  "seq, first_seq, attempt, task_id, trigger_id, previous, ordinal, fire_count, scheduled_at, rule, " \
  "params, "
constexpr Table queued_table{"detent_queued",
                             RECORD_COLUMNS "retried, recovered, by_hand, not_before, queued_at"};
constexpr Table live_table{"detent_live", RECORD_COLUMNS "retried, recovered, by_hand, node, started_at"};
constexpr Table past_table{"detent_past",
                           RECORD_COLUMNS "node, started_at, finished_at, status, missed, message, output"};
#undef RECORD_COLUMNS
constexpr Table changes_table{"detent_changes", "id, kind, first_id, last_id"};

std::string select_from(const Table& table, std::string_view rest) {
  return fmt::format("SELECT {} FROM {} {}", table.columns, table.name, rest);
}

std::string_view to_string(Presence presence) { return presences.at(static_cast<std::size_t>(presence)); }
std::string_view to_string(Origin origin) { return origins.at(static_cast<std::size_t>(origin)); }

void read_cell(const Value& value, Presence& presence) {
  presence = parse_name<Presence>("a presence", presences, value.text());
}
void read_cell(const Value& value, Origin& origin) {
  origin = parse_name<Origin>("an origin", origins, value.text());
}

TaskRow TaskRow::read(Values values) {
  TaskRow row;
  TaskText text;
  read_cells(values, task_cells(row, text));
  try {
    text.parse_into(row.task);
    if (row.presence == Presence::present) validate(row.task);
  } catch (const InvalidInput& error) {
    row.problem = as_text(fmt::format("task '{}': {}", row.task.name, error.what()));
  }
  row.note_absence();
  return row;
}

void TaskRow::note_absence() {
  if (presence != Presence::present) problem = fmt::format("there is no task '{}'", task.name);
}

void TaskRow::write(Connection& connection, bool is_new) const {
  const TaskText text = TaskText::of(task);
  std::vector<Value> cells;
  append_cells(cells, task_cells(*this, text));
  is_new ? connection.insert(tasks_table, cells) : connection.overwrite(tasks_table, cells);
}

bool RunRow::is_plain_fire() const {
  // By rule, since history does not keep `by_hand`.
  return attempt == 1 && rule != rule::manual && rule != rule::backfill && rule != rule::after &&
         rule != rule::alert;
}

RunRow RunRow::read_queued(Values row) {
  RunRow run;
  read_cells(row, run.queued_cells());
  return run;
}

RunRow RunRow::read_live(Values row) {
  RunRow run;
  read_cells(row, run.live_cells());
  if (run.started) run.status = RunStatus::running;
  return run;
}

RunRow RunRow::read_past(Values row) {
  RunRow run;
  read_cells(row, run.past_cells());
  return run;
}

}  // namespace detent::store
