if(NOT DETENT_FUZZ)
  return()
endif()

add_custom_target(fuzzers)

# detent_fuzzer(NAME LIBRARY...) makes the program NAME_fuzzer.
function(detent_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

detent_fuzzer(duration detent::triggers)
detent_fuzzer(schedule detent::triggers)
detent_fuzzer(tasks_file detent::xml)
if(TARGET detent_import)
  detent_fuzzer(import detent::xml detent_import)
endif()
