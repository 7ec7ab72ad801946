#include "changes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/schema.hpp"

namespace detent::store {
namespace {

struct LoggedChange {
  Id id = 0;
  ChangeKind kind = ChangeKind::task;
  Id first = 0;
  Id last = 0;
};

std::string select_trigger_entries(std::string_view where) {
  return fmt::format("SELECT d.id, d.task_id, d.priority, {} FROM {} WHERE {}", shown::next_time, shown::from,
                     where);
}

std::string select_queued_entries(std::string_view where) {
  return fmt::format(
      "SELECT seq, q.task_id, coalesce(priority, 5), not_before, rule "
      "FROM detent_queued q LEFT JOIN detent_triggers d ON d.id = q.trigger_id WHERE {}",
      where);
}

RowHandler entry_reader(ChangeSink& sink) {
  return [&sink](Values row) {
    Entry entry;
    const Values rule = read_cells(row, std::tie(entry.id, entry.task, entry.priority, entry.time));
    if (!rule.empty())
      entry.kind = rule[0].text() == rule::backfill ? Entry::Kind::backfill : Entry::Kind::queued;
    sink.entry_is(entry);
  };
}

void tell_tasks(Transaction& transaction, const std::vector<Id>& ids, ChangeSink& sink) {
  transaction.load_tasks(ids);
  for (const Id id : ids) sink.task_is(transaction.task(id));
}

void read_everything(Transaction& transaction, ChangeSink& sink) {
  sink.forget_all();
  sink.placement_is(Placement::read(transaction));
  tell_tasks(transaction, transaction.db().integers("SELECT id FROM detent_tasks ORDER BY id"), sink);
  transaction.db().query(select_trigger_entries("p.next_at IS NOT NULL"), {}, entry_reader(sink));
  transaction.db().query(select_queued_entries("seq > 0"), {}, entry_reader(sink));
}

std::vector<Id> ids_of_kind(const std::vector<LoggedChange>& changes, ChangeKind kind) {
  std::vector<Id> ids;
  for (const LoggedChange& change : changes) {
    for (Id id = change.first; change.kind == kind && id <= change.last; ++id) ids.push_back(id);
  }
  return distinct(std::move(ids));
}

}  // namespace

Id read_changes(Transaction& transaction, std::optional<Id> seen, ChangeSink& sink) {
  const Id latest = transaction.last_change();
  if (seen == latest) return latest;
  std::vector<LoggedChange> changes;
  if (seen) {
    transaction.db().query(select_from(changes_table, "WHERE id > ?1 ORDER BY id"), {seen}, [&](Values row) {
      LoggedChange& change = changes.emplace_back();
      read_cells(row, std::tie(change.id, change.kind, change.first, change.last));
    });
  }
  if (changes.empty() || changes.front().id - 1 != seen) {
    read_everything(transaction, sink);
    return latest;
  }

  if (!ids_of_kind(changes, ChangeKind::service).empty()) sink.placement_is(Placement::read(transaction));
  tell_tasks(transaction, ids_of_kind(changes, ChangeKind::task), sink);
  read_entries_of_tasks(transaction, ids_of_kind(changes, ChangeKind::all_of_task), sink);
  transaction.db().for_ids(select_trigger_entries("d.id"), ids_of_kind(changes, ChangeKind::trigger),
                           entry_reader(sink));
  transaction.db().for_ids(select_queued_entries("seq"), ids_of_kind(changes, ChangeKind::queued),
                           entry_reader(sink));
  for (const ChangeKind why : {ChangeKind::cancel, ChangeKind::replace}) {
    for (const Id seq : ids_of_kind(changes, why)) sink.stop(seq, why);
  }
  return latest;
}

void read_entries_of_tasks(Transaction& transaction, std::span<const Id> tasks, ChangeSink& sink) {
  transaction.db().for_ids(select_trigger_entries("d.task_id"), tasks, entry_reader(sink));
  transaction.db().for_ids(select_queued_entries("q.task_id"), tasks, entry_reader(sink));
}

}  // namespace detent::store
