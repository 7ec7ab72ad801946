find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

add_executable(detent_program
  add.cpp
  calendar.cpp
  check_and_next.cpp
  command.cpp
  copy.cpp
  edits.cpp
  field_options.cpp
  host.cpp
  import.cpp
  json_lines.cpp
  list_and_why.cpp
  listen.cpp
  main.cpp
  manual_runs.cpp
  nodes.cpp
  options.cpp
  plugins.cpp
  progress.cpp
  run.cpp
  run_log.cpp
  runs.cpp
  simulate.cpp
  terminal.cpp
  words.cpp)
target_link_libraries(detent_program PRIVATE detent_server detent::http detent_import detent_report CLI11::CLI11 spdlog::spdlog fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(detent_program PRIVATE DETENT_VERSION="${PROJECT_VERSION}")
if(TARGET detent::postgres)
  target_link_libraries(detent_program PRIVATE detent::postgres)
  target_compile_definitions(detent_program PRIVATE DETENT_POSTGRES)
endif()
set_target_properties(detent_program PROPERTIES OUTPUT_NAME detent RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Plugins find all of the library's public interface in the program.
set_target_properties(detent_program PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(detent_program PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
if(BUILD_SHARED_LIBS)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(detent_program PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
else()
  foreach(library base triggers misfire model store xml detent)
    set_property(TARGET detent_program PROPERTY LINK_LIBRARY_OVERRIDE_detent_${library} WHOLE_ARCHIVE)
  endforeach()
endif()
if(DETENT_INSTALL)
  install(TARGETS detent_program)
endif()
