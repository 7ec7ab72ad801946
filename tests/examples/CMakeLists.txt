add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embed embed)

detent_test(examples SOURCES examples_test.cpp)
add_dependencies(examples_test hello service delayed_jobs manual_clock)
target_compile_definitions(examples_test PRIVATE EMBED_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/embed"
                                                 DETENT_BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}"
                                                 CXX_FLAGS="${CMAKE_CXX_FLAGS}")
set_tests_properties(examples PROPERTIES TIMEOUT 900 COST 100)
