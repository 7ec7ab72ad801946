if(TARGET detent_program)
  include(../support/PythonTest.cmake)
  foreach(suite access api console serving)
    detent_python_test(${suite})
  endforeach()

  add_test(NAME console_types COMMAND tsc -p ${PROJECT_SOURCE_DIR}/tools/server/console/jsconfig.json)
  add_test(NAME example_service_types COMMAND mypy --strict ${PROJECT_SOURCE_DIR}/examples/service)
endif()
