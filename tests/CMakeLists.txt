find_package(doctest REQUIRED)

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest fmt::fmt)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                            DETENT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# detent_test(NAME SOURCES ... LIBRARIES ...) makes the program NAME_test and has CTest run it.
function(detent_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE test_main ${arg_LIBRARIES})
  # Tests spend their time in the library, and take far longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
  # A plugin carries its own copy of the library, and one test preloads a clock: ASan would refuse both.
  set_tests_properties(${name} PROPERTIES TIMEOUT 480 ENVIRONMENT_MODIFICATION
                       "ASAN_OPTIONS=string_append::detect_odr_violation=1:verify_asan_link_order=0")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
