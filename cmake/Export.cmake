# What find_package(detent) reads.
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
