#include "runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/operations/scope.hpp"
#include "store/schema/shown.hpp"
#include "store/tables/chain.hpp"

namespace detent::store {
namespace {

/// A task with more triggers than this has its history found by a scan, not through their chains.
constexpr std::int64_t most_chains = 32;

/// A term, for a row of detent_past, that no later attempt of its run exists.
std::string is_last_attempt() {
  std::string term;
  for (const char* table : {"detent_past", "detent_queued", "detent_live"}) {
    term += fmt::format(
        "NOT EXISTS (SELECT 1 FROM {} later WHERE later.first_seq <> 0 AND later.seq > detent_past.seq AND "
        "later.first_seq = coalesce(nullif(detent_past.first_seq, 0), detent_past.seq)) AND ",
        table);
  }
  return term;
}

/// Finds the records that answer one query.
class Search {
 public:
  Search(Transaction& transaction, const RunQuery& query)
      : transaction_(transaction),
        query_(query),
        scope_(resolve(transaction, query.target, Prefer::task_always)) {
    require("seq < ", query.before);
    require("seq > ", query.after);
    require("scheduled_at >= ", query.since);
    require("scheduled_at < ", query.until);
    if (scope_.trigger != 0) {
      require("trigger_id = ", scope_.trigger);
    } else if (scope_.task) {
      require("task_id = ", scope_.task->id);
    } else if (!scope_.service.empty()) {
      params_.emplace_back(scope_.service);
      where_ +=
          fmt::format("task_id IN (SELECT id FROM detent_tasks WHERE service = ?{}) AND ", params_.size());
    }
    if (query.id) {
      params_.emplace_back(*query.id);
      // Not an OR, for which PostgreSQL would use neither index.
      alternatives_ = {fmt::format("seq = ?{} AND first_seq = 0 AND ", params_.size()),
                       fmt::format("first_seq = ?{} AND first_seq <> 0 AND ", params_.size())};
    }
  }

  std::vector<RunRow> run() && {
    if (wants(RunStatus::queued)) scan(queued_table().select(""), "", RunRow::read_queued);
    if (wants(RunStatus::queued) || wants(RunStatus::running)) {
      const bool wants_both = wants(RunStatus::queued) && wants(RunStatus::running);
      scan(live_table().select(""),
           wants_both
               ? ""
               : (wants(RunStatus::queued) ? "started_at IS NULL AND " : "started_at IS NOT NULL AND "),
           RunRow::read_live);
    }
    search_past();
    std::ranges::sort(found_, [&](const RunRow& a, const RunRow& b) {
      return query_.after ? a.seq < b.seq : a.seq > b.seq;
    });
    drop_repeats(found_);
    if (std::ssize(found_) > query_.limit) found_.resize(static_cast<std::size_t>(query_.limit));
    return std::move(found_);
  }

 private:
  void require(std::string_view comparison, const Value& value) {
    if (value.is_null()) return;
    params_.push_back(value);
    where_ += fmt::format("{}?{} AND ", comparison, params_.size());
  }

  bool wants(RunStatus status) const {
    return query_.statuses.empty() || std::ranges::contains(query_.statuses, status);
  }

  bool wants_only_failures() const {
    return !query_.statuses.empty() && std::ranges::all_of(query_.statuses, is_failure);
  }

  /// `also` may refer to `extra` as the second parameter after the query's own.
  void scan(const std::string& select, std::string_view also, RunRow (*read)(Values),
            const Value& extra = {}) {
    std::vector<Value> params = params_;
    params.insert(params.end(), {query_.limit, extra});
    // A run has few attempts, and an order would draw the planner away from their index.
    const std::string rest = query_.id ? ""
                                       : fmt::format(" ORDER BY seq {} LIMIT ?{}",
                                                     query_.after ? "ASC" : "DESC", params_.size() + 1);
    for (const std::string& alternative : alternatives_) {
      transaction_.db().run(fmt::format("{}WHERE {}{}{}seq > 0{}", select, where_, alternative, also, rest),
                            params, [&](Values row) { found_.push_back(read(row)); });
    }
  }

  void search_past() {
    std::string statuses;
    if (!query_.statuses.empty()) {
      std::vector<std::string_view> names;
      for (int status = static_cast<int>(RunStatus::succeeded);
           status <= static_cast<int>(RunStatus::skipped); ++status) {
        if (wants(static_cast<RunStatus>(status))) names.push_back(to_string(static_cast<RunStatus>(status)));
      }
      if (names.empty()) return;
      // The second term is how the index of unsuccessful runs is recognised.
      statuses = fmt::format("status IN ('{}') AND {}", fmt::join(names, "', '"),
                             wants(RunStatus::succeeded) ? "" : "status <> 'succeeded' AND ");
    }
    if (query_.last_attempts) statuses += is_last_attempt();
    const std::string select = select_past(query_.with_output ? Outputs::with : Outputs::without);
    const auto chains = query_.id ? std::nullopt : chains_of_scope();
    if (!chains) return scan(select, statuses, RunRow::read_past);
    if (scope_.trigger == 0) scan(select, statuses + "trigger_id = 0 AND ", RunRow::read_past);
    const std::string by_seq = select + "WHERE " + where_ + statuses + "seq";
    for (const Id trigger : *chains) {
      // Failures outlast the records around them, so the chain may end before it reaches them.
      scan(select,
           fmt::format("{}trigger_id = ?{} AND {} AND ", statuses, params_.size() + 2, shown::troubled),
           RunRow::read_past, trigger);
      if (!wants_only_failures()) walk(trigger, by_seq);
    }
  }

  std::optional<std::vector<Id>> chains_of_scope() {
    if (scope_.trigger != 0) return std::vector{scope_.trigger};
    if (!scope_.task || scope_.task->lost_a_trigger) return std::nullopt;
    auto triggers = transaction_.db().integers("SELECT id FROM detent_triggers WHERE task_id = ?1 LIMIT ?2",
                                               {scope_.task->id, most_chains + 1});
    return std::ssize(triggers) <= most_chains ? std::optional(std::move(triggers)) : std::nullopt;
  }

  void walk(Id trigger, const std::string& sql) {
    Chain chain(transaction_, trigger);
    std::vector<std::vector<Id>> pages;
    const std::size_t enough = found_.size() + static_cast<std::size_t>(query_.limit);
    const auto read = [&](const std::vector<Id>& page) {
      transaction_.db().run_for_keys(sql, params_, std::vector<Value>(page.rbegin(), page.rend()),
                                     [&](Values row) { found_.push_back(RunRow::read_past(row)); });
    };
    while (found_.size() < enough) {
      auto page = chain.next_page();
      if (page.empty() || page.front() <= query_.after) break;
      if (query_.before && page.back() >= query_.before) continue;
      if (query_.after) {
        pages.push_back(std::move(page));
      } else {
        read(page);
      }
    }
    for (auto page = pages.rbegin(); page != pages.rend() && found_.size() < enough; ++page) read(*page);
  }

  Transaction& transaction_;
  const RunQuery& query_;
  Scope scope_;
  std::string where_;                          ///< Terms, each followed by AND.
  std::vector<std::string> alternatives_{""};  ///< More terms, of which a record meets one.
  std::vector<Value> params_;
  std::vector<RunRow> found_;
};

}  // namespace

std::vector<Run> list_runs(Transaction& transaction, const RunQuery& query) {
  std::vector<RunRow> rows = Search(transaction, query).run();
  std::vector<Id> triggers;
  std::vector<Id> nodes;
  for (const RunRow& row : rows) {
    triggers.push_back(row.trigger_id);
    nodes.push_back(row.node);
  }
  transaction.triggers().preload(std::move(triggers));
  std::unordered_map<Id, std::string> node_names;
  transaction.db().for_ids("SELECT id, name FROM detent_nodes WHERE id", distinct(std::move(nodes)),
                           [&](Values row) { node_names.emplace(row[0].integer(), row[1].text()); });
  std::vector<Run> runs;
  runs.reserve(rows.size());
  for (RunRow& row : rows) {
    const std::string& node = node_names[row.node];
    runs.push_back(transaction.runs().attempt(std::move(row)).describe(node));
  }
  return runs;
}

std::optional<Instant> history_start(Transaction& transaction, const Target& target) {
  const Scope scope = resolve(transaction, target, Prefer::task_always);
  const auto pruned_until = transaction.counters().pruned_until;
  const auto triggers = scope.trigger != 0 ? std::vector{scope.trigger}
                        : scope.task       ? triggers_of(transaction, scope.task->id, most_chains + 1)
                                           : std::vector<Id>();
  if (triggers.empty() || std::ssize(triggers) > most_chains) return pruned_until;
  std::optional<Instant> start;
  for (const Id trigger : triggers) start = std::max(start, whole_since(records_of(transaction, trigger)));
  return start;
}

}  // namespace detent::store
