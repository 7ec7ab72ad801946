if(TARGET detent_program)
  include(../support/PythonTest.cmake)
  detent_python_test(calls)
endif()
