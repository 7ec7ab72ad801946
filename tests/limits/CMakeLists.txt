# A sanitizer's own memory is far above the cap.
if(TARGET detent_program AND NOT DETENT_SANITIZE)
  include(../support/PythonTest.cmake)
  detent_python_test(limits)
endif()
