# What is installed beside the program, and the Debian package: `cpack` in the build folder makes it.

configure_file(detent.1.in detent.1 @ONLY)
file(ARCHIVE_CREATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/detent.1.gz PATHS ${CMAKE_CURRENT_BINARY_DIR}/detent.1
     FORMAT raw COMPRESSION GZip ENCODING OEM)  # The raw format refuses any other encoding.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/detent.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES detent.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME detent)
install(FILES detent.service DESTINATION lib/systemd/system)
install(FILES tasks.xml ${PROJECT_SOURCE_DIR}/docs/tasks.xsd DESTINATION ${CMAKE_INSTALL_DATADIR}/detent)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Detent project")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs commands, HTTP calls and C++ classes on cron and interval schedules, and\nkeeps a record of every due time through restarts and crashes.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers, libsqlite3-0 (>= 3.38), tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "sqlite3, libfmt-dev, libhowardhinnant-date-dev, libsqlite3-dev, libxml2-dev, nlohmann-json3-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
include(CPack)
