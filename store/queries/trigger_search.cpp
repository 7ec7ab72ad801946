#include "trigger_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/utf8.hpp"
#include "store/operations/scope.hpp"
#include "store/schema/shown.hpp"

namespace detent::store {
namespace {

/// A LIKE pattern, with `\` as its escape, for text that holds `part`.
std::string containing(std::string_view part) {
  std::string pattern = "%";
  for (const char letter : as_text(part)) {
    if (letter == '%' || letter == '_' || letter == '\\') pattern += '\\';
    pattern += letter;
  }
  return pattern + "%";
}

/// Finds the triggers that answer one query. Where few do, looking at each trigger's three rows would be
/// slow, so it first narrows them down by an index or by one table.
class TriggerSearch {
 public:
  TriggerSearch(Transaction& transaction, const TriggerQuery& query, const Coverage& coverage)
      : transaction_(transaction),
        query_(query),
        coverage_(coverage),
        scope_(resolve(transaction, query.target)),
        states_(std::from_range, query.states),
        pattern_(containing(query.search)) {
    if (scope_.trigger != 0) {
      where_ += " AND d.id = " + param(scope_.trigger);
    } else if (scope_.task) {
      where_ += " AND d.task_id = " + param(scope_.task->id);
    } else if (!scope_.service.empty()) {
      where_ += " AND d.service = " + param(scope_.service);
    }
    if (!states_.empty()) where_ += fmt::format(" AND {} IN ('{}')", shown::state, state_names());
    if (!query.search.empty()) {
      like_ = fmt::format(R"({} {} ESCAPE '\')", transaction.session().database.dialect().like(),
                          param(pattern_));
      where_ += fmt::format(" AND (d.name {0} OR d.task_id IN (SELECT id FROM detent_tasks WHERE name {0}))",
                            like_);
    }
  }

  std::vector<Id> run() {
    if (query_.troubled) return troubled();
    if (query_.soonest_first) return soonest();
    if (!scope_.task && !like_.empty()) return by_name();
    return scope_.task || states_.empty() ? select() : by_state();
  }

 private:
  /// Past this many tasks, their triggers are not rare enough to be worth a statement each.
  static constexpr std::size_t most_tasks = 100;

  std::string param(const Value& value) {
    params_.push_back(value);
    return fmt::format("?{}", params_.size());
  }

  std::string state_names() const {
    std::vector<std::string_view> names;
    names.reserve(states_.size());
    for (const TriggerState state : states_) names.push_back(to_string(state));
    return fmt::to_string(fmt::join(names, "', '"));
  }

  /// `narrowing` ends in AND, and may refer to `extra` as the next parameter.
  std::vector<Id> select(std::string_view narrowing = "", std::string_view order = "d.id",
                         const Value& extra = {}) {
    std::vector<Value> params = params_;
    params.insert(params.end(), {extra, query_.limit});
    return transaction_.db().integers(fmt::format("SELECT d.id FROM {} WHERE {} {} ORDER BY {} LIMIT ?{}",
                                                  shown::from, narrowing, where_, order, params.size()),
                                      params);
  }

  void gather(const std::vector<Id>& ids) {
    found_.append_range(ids);
    found_ = distinct(std::move(found_));
    found_.resize(std::min(found_.size(), static_cast<std::size_t>(query_.limit)));
  }

  void gather_from(const std::vector<Id>& tasks, std::string_view narrowing = "") {
    const std::string of_task = fmt::format("d.task_id = ?{} AND {}", params_.size() + 1, narrowing);
    for (const Id task : tasks) gather(select(of_task, "d.id", task));
  }

  std::vector<Id> tasks_where(std::string_view condition) {
    return transaction_.db().integers(
        fmt::format("SELECT id FROM detent_tasks WHERE {} LIMIT {}", condition, most_tasks + 1), params_);
  }

  /// Searches ever wider stretches of ids, so that a narrowing that finds little does not look far past the
  /// end of the page.
  std::vector<Id> by_stretches(const std::function<void()>& search) {
    const Id last = transaction_.db().integer("SELECT max(id) FROM detent_triggers").value_or(0);
    for (Id after = query_.after, width = 256; after < last && std::ssize(found_) < query_.limit;
         after += width, width *= 4) {
      params_[0] = after;
      params_[1] = after + width;
      search();
    }
    return found_;
  }

  std::vector<Id> by_name() {
    const auto tasks = tasks_where("name " + like_);
    if (tasks.size() > most_tasks) return select();
    return by_stretches([&] {
      gather_from(tasks);
      gather(select(fmt::format("d.name {} AND", like_)));
    });
  }

  std::vector<Id> by_state() {
    using enum TriggerState;
    const auto tasks =
        tasks_where(fmt::format("({} AND paused_at IS NOT NULL) OR ({} AND problem IS NOT NULL)",
                                states_.contains(paused), states_.contains(invalid)));
    if (tasks.size() > most_tasks) return select();
    return by_stretches([&] {
      gather_from(tasks);
      if (states_.contains(invalid)) gather(select("d.problem IS NOT NULL AND"));
      if (states_.contains(removed)) gather(select("d.presence = 'removed' AND"));
      if (states_.size() > states_.count(invalid) + states_.count(removed)) {
        gather(
            select(fmt::format("p.state IN ('{}') AND p.id > ?1 AND p.id <= ?2 AND", state_names()), "p.id"));
      }
    });
  }

  std::vector<Id> soonest() {
    where_ += fmt::format(" AND {} IS NOT NULL", shown::next_time);
    if (!scope_.task && query_.limit <= 10'000) {
      // Mostly the answer is among the first few times.
      auto ids = select(fmt::format("d.id IN (SELECT id FROM detent_progress WHERE next_at IS NOT NULL AND "
                                    "state = 'active' ORDER BY next_at, id LIMIT ?{}) AND",
                                    params_.size() + 1),
                        fmt::format("{}, d.id", shown::next_time), query_.limit + 1000);
      if (std::ssize(ids) == query_.limit) return ids;
    }
    return select("", fmt::format("{}, d.id", shown::next_time));
  }

  std::vector<Id> troubled() {
    where_ += " AND d.presence = 'present'";
    gather(select("d.problem IS NOT NULL AND"));
    gather(
        select(fmt::format("d.id IN (SELECT trigger_id FROM detent_past WHERE status <> 'succeeded' AND "
                           "status IN {0}) AND {1} IN {0} AND",
                           "('failed', 'timed_out', 'interrupted')", shown::last_status)));
    auto tasks = scope_.task ? std::vector{scope_.task->id}
                             : transaction_.db().integers("SELECT id FROM detent_tasks");
    transaction_.tasks().preload(tasks);
    std::erase_if(tasks, [&](Id task) { return coverage_.problem(*transaction_.tasks().get(task)).empty(); });
    gather_from(tasks, "p.state = 'active' AND");
    return found_;
  }

  Transaction& transaction_;
  const TriggerQuery& query_;
  const Coverage& coverage_;
  Scope scope_;
  std::set<TriggerState> states_;
  std::string pattern_;
  std::string like_;  ///< The operator and the pattern, if there is a search.
  std::string where_ = "d.presence <> 'deleted' AND d.id > ?1 AND d.id <= ?2";
  std::vector<Value> params_{query_.after, INT64_MAX};
  std::vector<Id> found_;
};

}  // namespace

std::vector<Id> find_triggers(Transaction& transaction, const TriggerQuery& query, const Coverage& coverage) {
  return TriggerSearch(transaction, query, coverage).run();
}

}  // namespace detent::store
