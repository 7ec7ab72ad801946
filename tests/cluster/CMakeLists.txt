if(NOT TARGET detent_program OR NOT TARGET detent::postgres)
  return()
endif()

add_library(clock_ahead MODULE clock_ahead.cpp)

detent_test(cluster SOURCES commands_test.cpp connections_test.cpp deaths_test.cpp main.cpp outages_test.cpp partitions_test.cpp proxy.cpp
                            sharing_test.cpp surroundings_test.cpp
            LIBRARIES postgres_server SQLite3::SQLite3)
add_dependencies(cluster_test detent_program probe_plugin clock_ahead)
target_compile_definitions(cluster_test PRIVATE DETENT_PROGRAM="$<TARGET_FILE:detent_program>"
                                                PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>"
                                                CLOCK_AHEAD="$<TARGET_FILE:clock_ahead>")
