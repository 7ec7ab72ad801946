#include "transaction.hpp"

#include <random>

#include "base/enum_names.hpp"

namespace detent::store {
namespace {

constexpr std::array<std::string_view, 7> change_kinds{"service", "task",   "all-of-task", "trigger",
                                                       "queued",  "cancel", "replace"};

constexpr std::string_view select_trigger = R"(
SELECT d.id, task_id, name, schedule, zone, priority, start_at, end_at, misfire, calendar, jitter, params, anchor,
  spent_until, presence, problem,
  p.id, state, next_at, prev_at, fire_count, misfire_count, last_record, records, touched_at{}
FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE d.id)";
constexpr std::string_view trigger_details =
    ", service, description, origin, fingerprint, follows, change, changed_by, changed_at";

}  // namespace

std::string_view to_string(ChangeKind kind) { return change_kinds.at(static_cast<std::size_t>(kind)); }

void read_cell(const Value& value, ChangeKind& kind) {
  kind = parse_name<ChangeKind>("a kind of change", change_kinds, value.text());
}

std::string path_of(std::string_view service, std::string_view name) {
  return std::string(service).append("/").append(name);
}

std::vector<Id> distinct(std::vector<Id> ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Run Attempt::describe(std::string_view node) const {
  return {.cursor = run.seq,
          .id = run.run_id(),
          .attempt = run.attempt,
          .service = task->task.service,
          .task = task->task.name,
          .trigger = trigger,
          .scheduled_time = run.scheduled,
          .started_time = run.started,
          .finished_time = run.status > RunStatus::running ? std::optional(run.finished) : std::nullopt,
          .queued_until =
              run.status == RunStatus::queued && run.node == 0 ? std::optional(run.not_before) : std::nullopt,
          .status = run.status,
          .rule = run.rule,
          .missed = run.missed,
          .node = std::string(node),
          .message = run.message,
          .output = run.output};
}

Transaction::Transaction(Session& session, Connection::Access access, std::string_view actor)
    : session_(session), actor_(actor) {
  try {
    session.connection->begin(access);
    session.connection->query(
        "SELECT last_task, last_trigger, last_record, last_change, catalog, (SELECT max(id) FROM "
        "detent_edits) "
        "FROM detent_store",
        {}, [&](Values row) { has_edits_ = !read_cells(row, counters_.cells())[0].is_null(); });
  } catch (...) {
    session.connection->rollback();
    throw;
  }
  stored_counters_ = counters_;
  if (session.catalog != counters_.catalog || has_edits_) {
    session.tasks.clear();
    session.calendars.clear();
  }
  session.catalog = counters_.catalog;
}

Transaction::~Transaction() {
  if (!committed_) session_.connection->rollback();
}

void Transaction::flush() {
  write_announcements();
  if (counters_ != stored_counters_) {
    db().query(
        "UPDATE detent_store SET last_task = ?1, last_trigger = ?2, last_record = ?3, last_change = ?4, "
        "catalog = ?5",
        {counters_.task, counters_.trigger, counters_.record, counters_.change, counters_.catalog});
  }
  db();
}

void Transaction::commit() {
  flush();
  db_unflushed().commit();
  committed_ = true;
}

Connection& Transaction::db() {
  if (!unwritten_triggers_.empty()) write_triggers();
  if (!unwritten_queued_.empty() || !unwritten_ended_.empty()) write_records();
  return *session_.connection;
}

void Transaction::load_tasks(std::vector<Id> ids) {
  std::erase_if(ids, [&](Id id) { return session_.tasks.contains(id); });
  if (ids.empty()) return;
  db_unflushed().for_ids(select_from(tasks_table, "WHERE id"), distinct(std::move(ids)), [&](Values row) {
    session_.tasks[row[0].integer()] = std::make_shared<TaskRow>(TaskRow::read(row));
  });
}

const TaskPtr& Transaction::task(Id id) {
  auto found = session_.tasks.find(id);
  if (found != session_.tasks.end()) return found->second;
  load_tasks({id});
  found = session_.tasks.find(id);
  if (found == session_.tasks.end())
    throw StoreError(fmt::format("the database is damaged (task {} is gone)", id));
  return found->second;
}

void Transaction::find_tasks(std::span<const ServiceAndName> names) {
  std::map<std::string_view, std::vector<Value>> unknown;
  for (const auto& [service, name] : names) {
    if (task_ids_.try_emplace(path_of(service, name)).second) unknown[service].emplace_back(name);
  }
  std::vector<Id> ids;
  for (const auto& [service, its_names] : unknown) {
    db_unflushed().run_for_keys(
        "SELECT service, name, id FROM detent_tasks WHERE service = ?1 AND name", std::array{Value(service)},
        its_names, [&](Values row) {
          ids.push_back(task_ids_[path_of(row[0].text(), row[1].text())] = row[2].integer());
        });
  }
  load_tasks(std::move(ids));
}

TaskPtr Transaction::find_task(std::string_view service, std::string_view name) {
  const std::string path = path_of(service, name);
  if (!task_ids_.contains(path)) find_tasks(std::array{ServiceAndName(service, name)});
  const Id id = task_ids_[path];
  return id != 0 ? task(id) : nullptr;
}

TaskPtr Transaction::reserve_task(std::string_view service, std::string_view name) {
  if (TaskPtr found = find_task(service, name)) return found;
  return save(TaskRow{.task = {.service = std::string(service), .name = std::string(name)}});
}

TaskPtr Transaction::save(TaskRow row) {
  const bool is_new = row.id == 0;
  if (is_new) task_ids_[path_of(row.task.service, row.task.name)] = row.id = ++counters_.task;
  row.note_absence();
  row.write(db_unflushed(), is_new);
  const Id id = row.id;
  task_changed(id);
  return session_.tasks[id] = std::make_shared<TaskRow>(std::move(row));
}

void Transaction::task_changed(Id id) {
  session_.tasks.erase(id);
  announce(ChangeKind::task, id);
  catalog_changed();
}

void Transaction::calendars_changed() {
  session_.calendars.clear();
  catalog_changed();
}

void Transaction::catalog_changed() {
  // Random, because a count would be used again after a rollback, and match what was cached before it.
  if (counters_.catalog == stored_counters_.catalog) {
    std::random_device random;
    session_.catalog = counters_.catalog = std::uniform_int_distribution<std::int64_t>()(random);
  }
}

void Transaction::load_triggers(std::vector<Id> ids, Details details) {
  static const std::string without = fmt::format(select_trigger, "");
  static const std::string with = fmt::format(select_trigger, trigger_details);
  if (!triggers_.empty()) {
    std::erase_if(ids, [&](Id id) {
      const auto found = triggers_.find(id);
      return found != triggers_.end() && (details == Details::without || found->second->details);
    });
  }
  if (triggers_.empty()) triggers_.reserve(ids.size());
  std::vector<Id> tasks;
  db_unflushed().for_ids(
      details == Details::with ? with : without, distinct(std::move(ids)), [&](Values row) {
        HeldTrigger*& held = triggers_[row[0].integer()];
        if (held == nullptr) {
          held = &held_.emplace_back();
          read_cells(read_cells(row, held->cells()), held->progress.cells());
          if (tasks.empty() || tasks.back() != held->task_id) tasks.push_back(held->task_id);
        }
        if (details == Details::with) {
          held->details = std::make_unique<TriggerRow::Details>();
          read_cells(row.last(std::tuple_size_v<decltype(held->details->cells())>), held->details->cells());
        }
      });
  load_tasks(std::move(tasks));
}

TriggerRow* Transaction::trigger(Id id, Details details) {
  if (id == 0) return nullptr;
  auto found = triggers_.find(id);
  if (found == triggers_.end() || (details == Details::with && !found->second->details)) {
    load_triggers({id}, details);
    found = triggers_.find(id);
  }
  return found == triggers_.end() ? nullptr : found->second;
}

TriggerRow& Transaction::new_trigger() {
  HeldTrigger& held = held_.emplace_back();
  held.is_new = true;
  held.id = held.progress.id = ++counters_.trigger;
  held.details = std::make_unique<TriggerRow::Details>();
  triggers_[held.id] = &held;
  return held;
}

void Transaction::save(TriggerRow& row) {
  static_cast<HeldTrigger&>(row).definition_changed = true;
  save_progress(row);
  announce(ChangeKind::trigger, row.id, row.progress.next.value_or(Instant::max()));
}

void Transaction::save_progress(TriggerRow& row) {
  auto& held = static_cast<HeldTrigger&>(row);
  // It stays ahead of a clock that has gone back, for `rewind` to find.
  held.progress.touched = std::max(held.progress.touched, now);
  if (!std::exchange(held.progress_changed, true)) unwritten_triggers_.push_back(&held);
}

void Transaction::forget_triggers() {
  db();
  triggers_.clear();
  held_.clear();
}

RunRow Transaction::new_record(Id task, TriggerRow* trigger, Instant scheduled, std::string_view rule) {
  RunRow run{.seq = ++counters_.record, .task_id = task, .scheduled = scheduled, .rule = std::string(rule)};
  if (trigger != nullptr) {
    run.trigger_id = trigger->id;
    run.previous = std::exchange(trigger->progress.last_record, run.seq);
    run.ordinal = ++trigger->progress.records;
    run.fire_count = trigger->progress.fire_count;
    save_progress(*trigger);
  }
  return run;
}

void Transaction::queue(RunRow run) {
  run.queued_at = now;
  announce(ChangeKind::queued, run.seq);
  unwritten_queued_.push_back(std::move(run));
}

void Transaction::archive(Attempt attempt) {
  attempt.run.finished = now;
  unwritten_ended_.push_back(ended.size());
  ended.push_back(std::move(attempt));
}

Attempt Transaction::attempt(RunRow run) {
  const TriggerRow* row = trigger(run.trigger_id);
  TaskPtr its_task = task(run.task_id);
  return {std::move(run), std::move(its_task), row ? row->name : "", row ? row->params : ""};
}

void Transaction::announce(ChangeKind kind, Id id, Instant matters_from) {
  if (announced_.empty() || announced_.back() != std::pair(kind, id)) announced_.emplace_back(kind, id);
  matters_from_ = std::min(matters_from_, matters_from);
}

void Transaction::write_triggers() {
  if (!std::ranges::is_sorted(unwritten_triggers_, {}, &TriggerRow::id)) {
    std::ranges::sort(unwritten_triggers_, {}, &TriggerRow::id);
  }
  for (const bool is_new : {false, true}) {
    std::vector<Value> definitions;
    std::vector<Value> progress;
    for (HeldTrigger* held : unwritten_triggers_) {
      if (held->is_new != is_new) continue;
      if (progress.empty()) progress.reserve(unwritten_triggers_.size() * 9);
      append_cells(progress, held->progress.cells());
      if (held->definition_changed)
        append_cells(definitions, std::tuple_cat(held->cells(), held->details->cells()));
    }
    const auto write = is_new ? &Connection::insert : &Connection::overwrite;
    if (!definitions.empty()) (db_unflushed().*write)(triggers_table, definitions);
    if (!progress.empty()) (db_unflushed().*write)(progress_table, progress);
  }
  for (HeldTrigger* held : unwritten_triggers_)
    held->is_new = held->definition_changed = held->progress_changed = false;
  unwritten_triggers_.clear();
}

void Transaction::write_records() {
  std::vector<Value> cells;
  for (RunRow& run : unwritten_queued_) append_cells(cells, run.queued_cells());
  if (!cells.empty()) db_unflushed().insert(queued_table, cells);
  cells.clear();
  for (const std::size_t index : unwritten_ended_) append_cells(cells, ended[index].run.past_cells());
  if (!cells.empty()) db_unflushed().insert(past_table, cells);
  unwritten_queued_.clear();
  unwritten_ended_.clear();
}

void Transaction::write_announcements() {
  if (announced_.empty()) return;
  std::ranges::sort(announced_);
  std::vector<Value> cells;
  for (auto first = announced_.begin(); first != announced_.end();) {
    auto last = first;
    while (last + 1 != announced_.end() && last[1].first == first->first &&
           last[1].second <= last->second + 1) {
      ++last;
    }
    cells.insert(cells.end(), {++counters_.change, first->first, first->second, last->second});
    first = last + 1;
  }
  db_unflushed().insert(changes_table, cells);
  announced_.clear();
}

void for_each_trigger(Transaction& transaction, std::span<const Id> ids,
                      const std::function<void(TriggerRow&)>& visit) {
  for (std::size_t first = 0; first < ids.size(); first += chunk_rows) {
    if (first != 0) transaction.forget_triggers();
    const auto chunk = ids.subspan(first, std::min(chunk_rows, ids.size() - first));
    transaction.load_triggers({chunk.begin(), chunk.end()}, Transaction::Details::with);
    for (const Id id : chunk) {
      if (TriggerRow* row = transaction.trigger(id)) visit(*row);
    }
  }
}

}  // namespace detent::store
