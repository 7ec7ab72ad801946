find_package(Boost 1.74 REQUIRED CONFIG)

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} openapi.json console/*.js console/*.css
     console/*.html console/*.svg)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp "-DFILES=${embedded}" -P embed.cmake
  DEPENDS embed.cmake ${embedded}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

add_library(detent_server STATIC apart.cpp bodies.cpp call.cpp changes.cpp credentials.cpp embedded.cpp file_routes.cpp
                                 guard.cpp health.cpp openapi.cpp queries.cpp server.cpp tokens.cpp transport.cpp
                                 view.cpp)
target_link_libraries(detent_server PUBLIC detent_report PRIVATE detent::http detent_import Boost::headers fmt::fmt)
target_compile_definitions(detent_server PRIVATE DETENT_VERSION="${PROJECT_VERSION}")
set_source_files_properties(embedded.cpp transport.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
