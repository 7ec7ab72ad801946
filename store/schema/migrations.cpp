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
// The tables go by name, as a snapshot reads them, so that the two cannot deadlock.
constexpr std::string_view columns_of_format_2 = R"(
ALTER TABLE detent_live ADD COLUMN not_before {int};
ALTER TABLE detent_nodes RENAME COLUMN seen_at TO last_seen_at;
ALTER TABLE detent_nodes RENAME COLUMN batch TO exchanges;
ALTER TABLE detent_nodes RENAME COLUMN abilities TO capabilities;
ALTER TABLE detent_store RENAME COLUMN catalog TO definitions_version;
ALTER TABLE detent_triggers RENAME COLUMN start_at TO start_time;
ALTER TABLE detent_triggers RENAME COLUMN end_at TO end_time;
)";

}  // namespace

std::vector<MigrationStep> migration_from(std::optional<std::int64_t> format) {
  std::vector<MigrationStep> steps;
  if (format == 1) {
    steps.push_back({"changing columns", [](Connection& db, const Dialect& dialect) {
                       db.script(fmt::format(columns_of_format_2, fmt::arg("int", dialect.integer())));
                     }});
  }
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
