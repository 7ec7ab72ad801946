add_executable(detent_bench baselines.cpp firing.cpp main.cpp storing.cpp)
target_link_libraries(detent_bench PRIVATE detent::detent fmt::fmt SQLite::SQLite3)
set_target_properties(detent_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin ENABLE_EXPORTS ON)
