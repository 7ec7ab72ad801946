# The simulation is compiled once, and linked for each store.
add_library(simulation OBJECT ledger.cpp model.cpp model_acts.cpp model_history.cpp node_process.cpp
            simulation.cpp simulation_acts.cpp simulation_test.cpp trigger_model.cpp)
target_link_libraries(simulation PUBLIC test_main detent::detent)
target_compile_options(simulation PRIVATE -O0)

detent_test(proofs
  SOURCES ../support/sqlite_under_test.cpp disk.cpp disk_test.cpp files_test.cpp findings_test.cpp formats_test.cpp
          migration_test.cpp places_test.cpp sqlite_faults.cpp stress_test.cpp
  LIBRARIES simulation SQLite3::SQLite3)
target_include_directories(proofs_test PRIVATE ${PROJECT_SOURCE_DIR})

# A second hundred seeds, which can run beside the first.
add_test(NAME simulation COMMAND proofs_test --source-file=*simulation*)
set_tests_properties(simulation PROPERTIES TIMEOUT 480 ENVIRONMENT "DETENT_SEED=101;DETENT_SEEDS=100")

if(TARGET postgres_server)
  find_package(PostgreSQL REQUIRED)
  detent_test(postgres_simulation SOURCES ../support/postgres_under_test.cpp postgres_faults.cpp
              LIBRARIES simulation postgres_server PostgreSQL::PostgreSQL ${CMAKE_DL_LIBS})
  set_tests_properties(postgres_simulation PROPERTIES ENVIRONMENT "DETENT_SEEDS=20")
endif()
