# What find_package(detent) and pkg-config read.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/detent)
configure_file(cmake/detent-config.cmake.in detent-config.cmake @ONLY)
write_basic_package_version_file(detent-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/detent-config.cmake ${PROJECT_BINARY_DIR}/detent-config-version.cmake
        DESTINATION ${package_folder})

get_property(exports GLOBAL PROPERTY DETENT_EXPORTS)
list(REMOVE_DUPLICATES exports)
foreach(export ${exports})
  install(EXPORT ${export} NAMESPACE detent:: DESTINATION ${package_folder} FILE ${export}-targets.cmake)
endforeach()

# detent_pkg_config(NAME LIBRARIES REQUIRES) installs NAME.pc, which holds wherever the prefix is moved.
function(detent_pkg_config name libraries requires)
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH prefix_from_folder /${folder} /)
  set(requires_field Requires)
  if(BUILD_SHARED_LIBS)
    set(requires_field Requires.private)
  endif()
  configure_file(cmake/detent.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${folder})
endfunction()

set(core "-ldetent -ldetent_xml -ldetent_store -ldetent_model -ldetent_misfire -ldetent_triggers -ldetent_base")
set(core_needs "fmt libxml-2.0 sqlite3")
detent_pkg_config(detent "${core}" "${core_needs}")
if(DETENT_HTTP)
  detent_pkg_config(detent-http "-ldetent_http ${core}" "${core_needs} libcurl")
endif()
if(DETENT_POSTGRES)
  detent_pkg_config(detent-postgres "-ldetent_postgres ${core}" "${core_needs} libpq")
endif()
