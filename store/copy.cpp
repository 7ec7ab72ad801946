#include "copy.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>

#include "job_store.hpp"
#include "nodes.hpp"

namespace detent::store {
namespace {

struct Layout {
  std::vector<std::string> columns;
  bool has_integer_key = false;
};

/// Asked of a new store, so that there is no second list of the tables to keep in step with the schema.
std::map<std::string, Layout> layouts() {
  std::map<std::string, Layout> tables;
  open_sqlite(":memory:", {.create = true})
      ->connect()
      ->query(
          "SELECT t.name, c.name, c.pk = 1 AND c.type = 'INTEGER' "
          "FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid",
          {}, [&](Values row) {
            Layout& layout = tables[std::string(row[0].text())];
            layout.columns.emplace_back(row[1].text());
            layout.has_integer_key |= row[2].integer() != 0;
          });
  return tables;
}

void copy_table(Connection& from, Connection& to, const std::string& name, const Layout& layout) {
  const std::string columns = fmt::to_string(fmt::join(layout.columns, ", "));
  const Table table{name, columns};
  const auto copy_rows = [&](const std::string& which, std::initializer_list<Value> params) {
    std::deque<std::string> texts;
    std::vector<Value> cells;
    from.query(select_from(table, which), params, [&](Values row) {
      for (const Value& cell : row) cells.push_back(cell.is_text() ? texts.emplace_back(cell.text()) : cell);
    });
    to.insert(table, cells);
  };
  to.query("DELETE FROM " + name);
  if (!layout.has_integer_key) return copy_rows("", {});

  // A page at a time, and a short one, since a row of history may hold much output.
  const std::string& key = layout.columns.front();
  const std::string page_end =
      fmt::format("SELECT {1} FROM {0} WHERE {1} > ?1 ORDER BY {1} LIMIT 1 OFFSET 999", name, key);
  for (Id after = INT64_MIN; after != INT64_MAX;) {
    const Id last = from.integer(page_end, {after}).value_or(INT64_MAX);
    copy_rows(fmt::format("WHERE {0} > ?1 AND {0} <= ?2 ORDER BY {0}", key), {after, last});
    after = last;
  }
}

/// Refuses a store with a live node. Dead nodes' claims are settled here, where their journals are.
void take_over(Transaction& transaction) {
  // A server ends a writer that pauses, to keep nodes going. Here there are none, and each side waits for the
  // other.
  if (transaction.session().database->reach() == Database::Reach::network) {
    transaction.db().integer("SET LOCAL idle_in_transaction_session_timeout = '1h'");
  }
  for (const NodeRow& node : members(transaction)) {
    if (reap(transaction, node.id, true)) continue;
    throw Conflict(fmt::format("node {} (pid {}) is running on {}; stop it first", node.info.name,
                               node.info.pid, transaction.session().database->location()));
  }
}

std::int64_t count_of(Connection& db, std::string_view rows) {
  return db.integer(fmt::format("SELECT count(*) FROM {}", rows)).value_or(0);
}

}  // namespace

CopyCount copy_store(Transaction& source, const std::string& destination) {
  take_over(source);
  source.flush();
  JobStore target(destination, {.create = true}, [&] { return source.now; });
  CopyCount count{.location = target.database().location()};
  if (count.location == source.session().database->location()) {
    throw Conflict("a store cannot be copied onto itself");
  }
  target.write("", [&](Transaction& transaction) {
    Connection& db = transaction.db();
    if (count_of(db, "detent_tasks") + count_of(db, "detent_calendars") > 0) {
      throw Conflict(count.location + " already holds a schedule; copy to a new file or an empty schema");
    }
    take_over(transaction);
    for (const auto& [name, layout] : layouts()) copy_table(source.db(), db, name, layout);
  });
  Connection& db = source.db();
  count.tasks = count_of(db, "tasks");
  count.triggers = count_of(db, "detent_triggers WHERE presence <> 'deleted'");
  count.runs = count_of(db, "detent_past") + count_of(db, "detent_queued");
  return count;
}

}  // namespace detent::store
