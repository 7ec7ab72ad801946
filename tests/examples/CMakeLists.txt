add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embed embed)

add_executable(unruly_host unruly_host.cpp)
target_link_libraries(unruly_host PRIVATE detent::detent)

detent_test(examples SOURCES examples_test.cpp LIBRARIES detent::detent)
add_dependencies(examples_test hello service delayed_jobs manual_clock until_stopped unruly_host)
# The manual's calls must give no warning.
foreach(example hello service delayed_jobs manual_clock until_stopped)
  target_compile_options(${example} PRIVATE -Wmissing-field-initializers)
endforeach()
target_compile_definitions(examples_test PRIVATE EMBED_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/embed"
                                                 DETENT_BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}"
                                                 UNRULY_HOST="$<TARGET_FILE:unruly_host>"
                                                 CXX="${CMAKE_CXX_COMPILER}" CXX_FLAGS="${CMAKE_CXX_FLAGS}")
set_tests_properties(examples PROPERTIES TIMEOUT 900 COST 100)
