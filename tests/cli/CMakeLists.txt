if(NOT TARGET detent_program)
  return()
endif()

add_library(greeter_plugin MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/greeter.cpp)
target_link_libraries(greeter_plugin PRIVATE detent::detent)
# This one links nothing, so what it uses of the library must come from the program that loads it.
add_library(probe_plugin MODULE probe_plugin.cpp)
target_include_directories(probe_plugin PRIVATE $<TARGET_PROPERTY:greeter_plugin,INCLUDE_DIRECTORIES>)

detent_test(cli SOURCES ../support/sqlite_under_test.cpp
                        commands_test.cpp control_test.cpp fields_test.cpp looking_test.cpp manual_test.cpp
                        offline_test.cpp processes_test.cpp run_test.cpp stopping_test.cpp upgrade_test.cpp
            LIBRARIES detent::detent nlohmann_json::nlohmann_json SQLite3::SQLite3)
target_include_directories(cli_test PRIVATE ${PROJECT_SOURCE_DIR})
detent_test(promises SOURCES promises_test.cpp LIBRARIES detent::detent)
foreach(test cli_test promises_test)
  add_dependencies(${test} detent_program greeter_plugin probe_plugin)
  target_compile_definitions(${test} PRIVATE DETENT_PROGRAM="$<TARGET_FILE:detent_program>"
                                             GREETER_PLUGIN="$<TARGET_FILE:greeter_plugin>"
                                             PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>")
endforeach()
