#include "change_feed.hpp"

#include <fmt/format.h>

#include "base/enum_names.hpp"

namespace detent::store {
namespace {

constexpr std::array<std::string_view, 7> topics{"service", "task",   "all-of-task", "trigger",
                                                 "queued",  "cancel", "replace"};
constexpr Id kept_announcements = 50'000;

const Table& changes_table() {
  static const Table table("detent_changes", "id, kind, from_id, to_id");
  return table;
}

constexpr std::string_view is_pending_stop =
    "(kind = 'cancel' OR kind = 'replace') AND EXISTS (SELECT 1 FROM detent_live WHERE seq BETWEEN from_id "
    "AND to_id)";

std::vector<Announcement> select_announcements(Connection& connection, std::string_view where, Id after) {
  std::vector<Announcement> found;
  connection.query(
      changes_table().select(fmt::format("WHERE {} ORDER BY id", where)), {after}, [&](Values row) {
        found.push_back(
            {parse_name<Topic>("a topic", topics, row[1].text()), row[2].integer(), row[3].integer()});
      });
  return found;
}

}  // namespace

std::string_view to_string(Topic topic) { return topics.at(static_cast<std::size_t>(topic)); }

void ChangeFeed::announce(Topic topic, Id id, Instant matters_from) {
  if (unwritten_.empty() || unwritten_.back() != std::pair(topic, id)) unwritten_.emplace_back(topic, id);
  matters_from_ = std::min(matters_from_.value_or(matters_from), matters_from);
}

std::optional<std::vector<Announcement>> ChangeFeed::since(Id seen) {
  auto found = select_announcements(connection_, "id > ?1", seen);
  return std::ssize(found) == latest() - seen ? std::optional(std::move(found)) : std::nullopt;
}

std::vector<Announcement> ChangeFeed::pending_stops() {
  return select_announcements(connection_, fmt::format("to_id > ?1 AND {}", is_pending_stop), 0);
}

std::vector<Id> ChangeFeed::cancelled_among(std::vector<Id> seqs) {
  std::vector<Id> cancelled;
  connection_.for_ids("SELECT to_id FROM detent_changes WHERE kind = 'cancel' AND to_id",
                      distinct(std::move(seqs)), [&](Values row) { cancelled.push_back(row[0].integer()); });
  return distinct(std::move(cancelled));
}

bool ChangeFeed::is_being_replaced(Id seq) {
  return connection_
      .integer("SELECT id FROM detent_changes WHERE kind = 'replace' AND to_id >= ?1 AND from_id <= ?1",
               {seq})
      .has_value();
}

void ChangeFeed::prune() {
  connection_.query(fmt::format("DELETE FROM detent_changes WHERE id <= ?1 AND NOT ({})", is_pending_stop),
                    {latest() - kept_announcements});
}

void ChangeFeed::write() {
  if (unwritten_.empty()) return;
  std::ranges::sort(unwritten_);
  std::vector<Value> cells;
  for (auto first = unwritten_.begin(); first != unwritten_.end();) {
    auto last = first;
    while (last + 1 != unwritten_.end() && last[1].first == first->first &&
           last[1].second <= last->second + 1) {
      ++last;
    }
    cells.insert(cells.end(), {++counters_.announcement, first->first, first->second, last->second});
    first = last + 1;
  }
  connection_.insert(changes_table(), cells);
  unwritten_.clear();
}

}  // namespace detent::store
