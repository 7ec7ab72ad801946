detent_test(proofs
  SOURCES ../support/sqlite_under_test.cpp disk.cpp disk_test.cpp files_test.cpp findings_test.cpp formats_test.cpp
          ledger.cpp
          model.cpp node_process.cpp simulation_test.cpp stress_test.cpp
  LIBRARIES detent::detent SQLite::SQLite3)
target_include_directories(proofs_test PRIVATE ${PROJECT_SOURCE_DIR})

# A second hundred seeds, which can run beside the first.
add_test(NAME simulation COMMAND proofs_test --source-file=*simulation*)
set_tests_properties(simulation PROPERTIES TIMEOUT 300 ENVIRONMENT "DETENT_SEED=101;DETENT_SEEDS=100")
