#include "chain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/schema/shown.hpp"

namespace detent::store {

Chain::Chain(Transaction& transaction, Id trigger)
    : transaction_(transaction),
      heads_(distinct(
          transaction.db().integers("SELECT last_record FROM detent_progress WHERE id = ?1 UNION ALL "
                                    "SELECT previous FROM detent_live WHERE trigger_id = ?1 UNION ALL "
                                    "SELECT previous FROM detent_queued WHERE trigger_id = ?1",
                                    {trigger}))) {
  std::vector<Id> past;
  transaction.db().for_ids("SELECT seq FROM detent_past WHERE seq", heads_,
                           [&](Values row) { past.push_back(row[0].integer()); });
  heads_ = distinct(std::move(past));
}

std::vector<Id> Chain::next_page() {
  std::vector<Id> page;
  while (page.empty() && !heads_.empty()) {
    Id previous = 0;
    transaction_.db().query(R"(
WITH RECURSIVE chain (seq, previous, depth) AS (
  SELECT seq, previous, 1 FROM detent_past WHERE seq = ?1
  UNION ALL
  SELECT r.seq, r.previous, depth + 1 FROM chain JOIN detent_past r ON r.seq = chain.previous WHERE depth < 128)
SELECT seq, previous FROM chain ORDER BY seq DESC)",
                            {heads_.back()}, [&](Values row) {
                              page.push_back(row[0].integer());
                              previous = row[1].integer();
                            });
    heads_.pop_back();
    if (page.size() == 128) heads_.push_back(previous);
  }
  return page;
}

void visit_records(Transaction& transaction, Id trigger, const std::function<bool(const RunRow&)>& visit) {
  std::vector<RunRow> runs;
  transaction.db().query(queued_table().select("WHERE trigger_id = ?1"), {trigger},
                         [&](Values row) { runs.push_back(RunRow::read_queued(row)); });
  transaction.db().query(live_table().select("WHERE trigger_id = ?1"), {trigger},
                         [&](Values row) { runs.push_back(RunRow::read_live(row)); });
  Chain chain(transaction, trigger);
  while (std::ranges::all_of(runs, visit)) {
    const auto page = distinct(chain.next_page());
    if (page.empty()) return;
    runs.clear();
    transaction.db().for_ids(select_past(Outputs::without) + "WHERE seq", page,
                             [&](Values row) { runs.push_back(RunRow::read_past(row)); });
    std::ranges::sort(runs, std::greater(), &RunRow::seq);
  }
}

void drop_repeats(std::vector<RunRow>& records) {
  const auto is_same = [](const RunRow& a, const RunRow& b) { return a.seq == b.seq; };
  records.erase(std::unique(records.begin(), records.end(), is_same), records.end());
}

std::vector<RunRow> records_of(Transaction& transaction, Id trigger) {
  std::vector<RunRow> records;
  visit_records(transaction, trigger, [&](const RunRow& run) {
    records.push_back(run);
    return true;
  });
  transaction.db().query(
      fmt::format("{}WHERE trigger_id = ?1 AND {}", select_past(Outputs::without), shown::troubled),
      {trigger}, [&](Values row) { records.push_back(RunRow::read_past(row)); });
  std::ranges::sort(records, {}, &RunRow::seq);
  drop_repeats(records);
  return records;
}

Instant made_by(const RunRow& run) {
  return std::max(
      {run.scheduled, run.queued_at, run.started.value_or(std::max(run.finished, run.not_before))});
}

std::optional<Instant> whole_since(std::span<const RunRow> records) {
  for (std::size_t index = records.size(); index-- > 0;) {
    const RunRow& run = records[index];
    if (run.ordinal == (index == 0 ? 0 : records[index - 1].ordinal) + 1) continue;
    return made_by(run);
  }
  return std::nullopt;
}

}  // namespace detent::store
