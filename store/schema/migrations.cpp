#include "migrations.hpp"

#include <fmt/format.h>

#include "store/db/database.hpp"
#include "tables.hpp"
#include "view_edits.hpp"
#include "views.hpp"

namespace detent::store {
namespace {

// A process of the old release that already has the store open must not write to it again. It reads `catalog`
// in every transaction and writes `seen_at` to renew a lease, so their new names shut it out. From format 2
// on, each transaction checks the format.
//
// The tables are changed in alphabetical order, in which a snapshot reads them, so the two cannot deadlock.
void change_columns_for_format_2(Connection& db, const Dialect& dialect) {
  db.script(fmt::format("ALTER TABLE detent_live ADD COLUMN not_before {};\n", dialect.integer()) +
            dialect.rename_column("detent_nodes", "seen_at", "last_seen_at") +
            dialect.rename_column("detent_nodes", "batch", "exchanges") +
            dialect.rename_column("detent_nodes", "abilities", "capabilities") +
            dialect.rename_column("detent_store", "catalog", "definitions_version") +
            dialect.rename_column("detent_triggers", "start_at", "start_time") +
            dialect.rename_column("detent_triggers", "end_at", "end_time"));
}

}  // namespace

std::vector<MigrationStep> migration_from(std::optional<std::int64_t> format) {
  std::vector<MigrationStep> steps;
  if (format == 1) steps.push_back({"changing columns", change_columns_for_format_2});
  steps.push_back({"adding tables and columns", create_tables});
  steps.push_back({"building indexes", [](Connection& db, const Dialect&) { create_indexes(db); }});
  steps.push_back({"defining the views", [](Connection& db, const Dialect& dialect) {
                     db.script(views(dialect) + view_edits(dialect) + dialect.set_format(current_format));
                   }});
  return steps;
}

std::string_view select_older_nodes() {
  return "SELECT name, host, pid, journal, seen_at FROM detent_nodes WHERE state IN ('alive', 'draining') "
         "ORDER BY id";
}

}  // namespace detent::store
