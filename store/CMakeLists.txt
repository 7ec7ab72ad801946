add_subdirectory(model)

# Each folder uses only those before it.
detent_library(store
  db/cells.cpp db/connection.cpp db/database.cpp db/layout.cpp db/open.cpp
  db/sqlite/sqlite_connection.cpp db/sqlite/sqlite_database.cpp db/sqlite/sqlite_dialect.cpp db/sqlite/sqlite_rows.cpp
  db/sqlite/sqlite_sink.cpp db/sqlite/store_file.cpp
  schema/field_columns.cpp schema/migrations.cpp schema/old_schedules.cpp schema/tables.cpp
  schema/view_edits.cpp schema/views.cpp
  tables/calendar_table.cpp tables/chain.cpp tables/change_feed.cpp tables/field_cells.cpp
  tables/run_row.cpp tables/run_table.cpp tables/task_table.cpp tables/transaction.cpp tables/trigger_table.cpp
  firing/admission.cpp firing/claim.cpp firing/clock_step.cpp firing/complete.cpp firing/followers.cpp
  firing/next_time.cpp firing/takeover.cpp firing/timing.cpp firing/zone_change.cpp firing/zone_move.cpp
  operations/backfill.cpp operations/manual_runs.cpp operations/pause.cpp operations/remove.cpp operations/scope.cpp
  definitions/calendars.cpp definitions/check.cpp definitions/declare.cpp definitions/put.cpp
  definitions/file_versions.cpp definitions/machine_zone.cpp definitions/sql_edits.cpp
  cluster/capabilities.cpp cluster/catch_up.cpp cluster/coverage.cpp cluster/journal.cpp cluster/nodes.cpp
  cluster/recovery.cpp
  queries/listings.cpp queries/runs.cpp queries/trigger_search.cpp
  upkeep/ages.cpp upkeep/copy.cpp upkeep/pruning.cpp upkeep/snapshot.cpp upkeep/upgrade.cpp
  job_store.cpp)
target_link_libraries(detent_store PUBLIC detent::model PRIVATE fmt::fmt SQLite3::SQLite3)

if(DETENT_POSTGRES)
  add_subdirectory(db/postgres)
endif()
