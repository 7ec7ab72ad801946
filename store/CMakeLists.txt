add_subdirectory(model)

detent_library(store
  abilities.cpp by_hand.cpp calendars.cpp changes.cpp claims.cpp clock_step.cpp copy.cpp declare.cpp define.cpp
  endings.cpp halt.cpp history.cpp job_store.cpp journal.cpp nodes.cpp
  planning.cpp pruning.cpp queries.cpp rows.cpp scope.cpp settle.cpp transaction.cpp
  sql/database.cpp sql/schema.cpp sql/sqlite_connection.cpp sql/sqlite_database.cpp sql/sqlite_rows.cpp
  sql/view_edits.cpp sql/views.cpp)
target_link_libraries(detent_store PUBLIC detent::model
                                   PRIVATE fmt::fmt SQLite::SQLite3 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(DETENT_POSTGRES)
  add_subdirectory(postgres)
endif()
