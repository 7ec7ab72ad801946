#include "catch_up.hpp"

#include <fmt/format.h>

#include "store/schema/shown.hpp"

namespace detent::store {
namespace {

std::string select_trigger_entries(std::string_view where) {
  return fmt::format("SELECT d.id, d.task_id, d.priority, {} FROM {} WHERE {}", shown::next_time, shown::from,
                     where);
}

std::string select_queued_entries(std::string_view where) {
  return fmt::format(
      "SELECT seq, q.task_id, coalesce(priority, {}), not_before, rule, attempt "
      "FROM detent_queued q LEFT JOIN detent_triggers d ON d.id = q.trigger_id WHERE {}",
      Entry().priority, where);
}

RowHandler entry_reader(FeedReader& reader) {
  return [&reader](Values row) {
    Entry entry;
    const Values rule = read_cells(row, std::tie(entry.id, entry.task, entry.priority, entry.time));
    if (!rule.empty()) {
      const bool is_follower = rule[0].text() == rule::after && rule[1].integer() == 1;
      entry.kind = rule[0].text() == rule::backfill ? Entry::Kind::backfill
                   : is_follower                    ? Entry::Kind::follower
                                                    : Entry::Kind::queued;
    }
    reader.entry_is(entry);
  };
}

void tell_tasks(Transaction& transaction, const std::vector<Id>& ids, FeedReader& reader) {
  transaction.tasks().preload(ids);
  for (const Id id : ids) reader.task_is(transaction.tasks().get(id));
}

void read_everything(Transaction& transaction, FeedReader& reader) {
  reader.forget_all();
  reader.placement_is(Placement::read(transaction));
  tell_tasks(transaction, transaction.db().integers("SELECT id FROM detent_tasks ORDER BY id"), reader);
  transaction.db().query(select_trigger_entries("p.next_at IS NOT NULL"), {}, entry_reader(reader));
  transaction.db().query(select_queued_entries("seq > 0"), {}, entry_reader(reader));
}

std::vector<Id> ids_under(Topic topic, const std::vector<Announcement>& announcements) {
  std::vector<Id> ids;
  for (const Announcement& one : announcements) {
    for (Id id = one.first; one.topic == topic && id <= one.last; ++id) ids.push_back(id);
  }
  return distinct(std::move(ids));
}

void tell_stops(const std::vector<Announcement>& announcements, FeedReader& reader) {
  for (const Topic why : {Topic::cancel, Topic::replace}) {
    for (const Id seq : ids_under(why, announcements)) reader.stop(seq, why);
  }
}

}  // namespace

Id catch_up(Transaction& transaction, std::optional<Id> seen, FeedReader& reader) {
  const Id latest = transaction.feed().latest();
  if (seen == latest) return latest;
  const auto news = seen ? transaction.feed().since(*seen) : std::nullopt;
  if (!news) {
    read_everything(transaction, reader);
    tell_stops(transaction.feed().pending_stops(), reader);
    return latest;
  }

  if (!ids_under(Topic::service, *news).empty()) reader.placement_is(Placement::read(transaction));
  tell_tasks(transaction, ids_under(Topic::task, *news), reader);
  read_entries_of_tasks(transaction, ids_under(Topic::all_of_task, *news), reader);
  transaction.db().for_ids(select_trigger_entries("d.id"), ids_under(Topic::trigger, *news),
                           entry_reader(reader));
  transaction.db().for_ids(select_queued_entries("seq"), ids_under(Topic::queued, *news),
                           entry_reader(reader));
  tell_stops(*news, reader);
  return latest;
}

void read_entries_of_tasks(Transaction& transaction, std::span<const Id> tasks, FeedReader& reader) {
  transaction.db().for_ids(select_trigger_entries("d.task_id"), tasks, entry_reader(reader));
  transaction.db().for_ids(select_queued_entries("q.task_id"), tasks, entry_reader(reader));
}

}  // namespace detent::store
