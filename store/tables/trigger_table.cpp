#include "trigger_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace detent::store {
namespace {

constexpr std::string_view row_columns =
    "id, task_id, name, anchor, spent_until, presence, problem, start_delay";
constexpr std::string_view progress_columns =
    "id, state, next_at, prev_at, fire_count, misfire_count, last_record, records, touched_at";
constexpr std::string_view details_columns =
    "service, origin, fingerprint, follows, change, changed_by, changed_at";

const Table& triggers_table() {
  static const Table table("detent_triggers", fmt::format("{}, {}, {}", row_columns, details_columns,
                                                          field_column_list<Trigger>()));
  return table;
}

const Table& progress_table() {
  static const Table table("detent_progress", progress_columns);
  return table;
}

bool is_needed_to_fire(const Field<Trigger>& field) { return field.effect != EditEffect::none; }

/// The row, its progress, any details, and then its fields.
std::string select_triggers(bool with_details) {
  std::string rest = with_details ? fmt::format(", {}", details_columns) : "";
  for (const Field<Trigger>& field : fields<Trigger>()) {
    if (with_details || is_needed_to_fire(field)) rest.append(", ").append(field.column);
  }
  return fmt::format(
      "SELECT d.{}, p.{}{} FROM detent_triggers d JOIN detent_progress p ON p.id = d.id WHERE d.id",
      row_columns, progress_columns, rest);
}

void read_definition(Values values, TriggerRow& row) {
  const Value* cell = values.data();
  for (const Field<Trigger>& field : fields<Trigger>()) {
    if (!row.details && !is_needed_to_fire(field)) continue;
    const Value& value = *cell++;
    if (row.details) row.details->fields.emplace_back(value);
    if (value.is_null()) continue;
    if (field.member.type != FieldType::pairs) {
      read_field(field, value, row.definition, row.flaw);
      continue;
    }
    row.params = value.text();
    if (std::string ignored; row.details) read_field(field, value, row.definition, ignored);
  }
}

/// The cell of the first field of that type.
Cell& cell_of(TriggerRow& row, FieldType type) {
  const auto all = fields<Trigger>();
  const auto found =
      std::ranges::find(all, type, [](const Field<Trigger>& field) { return field.member.type; });
  return row.details->fields.at(static_cast<std::size_t>(found - all.begin()));
}

}  // namespace

void TriggerRow::define(const Trigger& trigger, std::vector<Cell> fields) {
  definition = trigger;
  flaw.clear();
  details->fields = std::move(fields);
  params = cell_of(*this, FieldType::pairs).value().text();
}

void TriggerRow::define_zone(const std::string& zone) {
  definition.zone = zone;
  cell_of(*this, FieldType::zone) = Cell(Value(zone));
}

Trigger TriggerRow::whole_definition(const TaskRow& task) const {
  Trigger whole = definition;
  whole.service = task.task.service;
  whole.name = name;
  whole.task = task.task.name;
  return whole;
}

TriggerRow* TriggerTable::get(Id id, Details details) {
  if (id == 0) return nullptr;
  auto found = by_id_.find(id);
  if (found == by_id_.end() || (details == Details::with && !found->second->details)) {
    preload({id}, details);
    found = by_id_.find(id);
  }
  return found == by_id_.end() ? nullptr : found->second;
}

void TriggerTable::preload(std::vector<Id> ids, Details details) {
  static const std::array selects{select_triggers(false), select_triggers(true)};
  const bool with_details = details == Details::with;
  if (by_id_.empty()) {
    by_id_.reserve(ids.size());
  } else {
    std::erase_if(ids, [&](Id id) {
      const auto found = by_id_.find(id);
      return found != by_id_.end() && (!with_details || found->second->details);
    });
  }
  std::vector<Id> tasks;
  connection_.for_ids({selects.at(with_details ? 1 : 0), "p.id"}, distinct(std::move(ids)), [&](Values row) {
    Held*& held = by_id_[row[0].integer()];
    if (held == nullptr) {
      held = &held_.emplace_back();
      read_cells(read_cells(row, held->cells()), held->progress.cells());
      if (tasks.empty() || tasks.back() != held->task_id) tasks.push_back(held->task_id);
    }
    Values rest =
        row.subspan(std::tuple_size_v<decltype(std::tuple_cat(held->cells(), held->progress.cells()))>);
    if (with_details) {
      held->details = std::make_unique<TriggerRow::Details>();
      rest = read_cells(rest, held->details->cells());
      held->details->fields.reserve(rest.size());
    }
    read_definition(rest, *held);
  });
  tasks_.preload(std::move(tasks));
}

void TriggerTable::for_each(std::span<const Id> ids, const std::function<void(TriggerRow&)>& visit) {
  for (const auto [index, chunk] : ids | std::views::chunk(chunk_rows) | std::views::enumerate) {
    if (index != 0) release();
    preload({std::from_range, chunk}, Details::with);
    for (const Id id : chunk) {
      if (TriggerRow* row = get(id)) visit(*row);
    }
  }
}

void TriggerTable::release() {
  write();
  by_id_.clear();
  held_.clear();
}

TriggerRow& TriggerTable::create() {
  Held& held = held_.emplace_back();
  held.in_triggers.is_new = held.in_progress.is_new = true;
  held.id = held.progress.id = ++counters_.trigger;
  held.details = std::make_unique<TriggerRow::Details>();
  by_id_[held.id] = &held;
  return held;
}

void TriggerTable::save(TriggerRow& row) {
  static_cast<Held&>(row).in_triggers.is_changed = true;
  save_progress(row);
  feed_.announce(Topic::trigger, row.id, row.progress.next.value_or(Instant::max()));
}

void TriggerTable::save_progress(TriggerRow& row) {
  auto& held = static_cast<Held&>(row);
  // It stays ahead of a clock that has gone back, for `rewind` to find.
  held.progress.touched = std::max(held.progress.touched, now_);
  if (!std::exchange(held.in_progress.is_changed, true)) unwritten_.push_back(&held);
}

void TriggerTable::write() {
  if (unwritten_.empty()) return;
  if (!std::ranges::is_sorted(unwritten_, {}, &TriggerRow::id))
    std::ranges::sort(unwritten_, {}, &TriggerRow::id);
  for (const bool is_new : {false, true}) {
    const auto take = [&](Pending& pending) {
      const bool is_due = pending.is_changed && pending.is_new == is_new;
      if (is_due) pending = {};
      return is_due;
    };
    std::vector<Value> definitions;
    std::vector<Value> progress;
    for (Held* held : unwritten_) {
      if (take(held->in_progress)) {
        if (progress.empty()) progress.reserve(unwritten_.size() * progress_table().columns.size());
        append_cells(progress, held->progress.cells());
      }
      if (!take(held->in_triggers)) continue;
      append_cells(definitions, std::tuple_cat(held->cells(), held->details->cells()));
      for (const Cell& cell : held->details->fields) definitions.push_back(cell.value());
    }
    const auto send = is_new ? &Connection::insert : &Connection::overwrite;
    if (!definitions.empty()) (connection_.*send)(triggers_table(), definitions);
    if (!progress.empty()) (connection_.*send)(progress_table(), progress);
  }
  unwritten_.clear();
}

}  // namespace detent::store
