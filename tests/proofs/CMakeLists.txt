detent_test(proofs
  SOURCES ../support/sqlite_under_test.cpp disk.cpp disk_test.cpp files_test.cpp findings_test.cpp ledger.cpp model.cpp
          node_process.cpp simulation_test.cpp stress_test.cpp
  LIBRARIES detent::detent SQLite::SQLite3)
