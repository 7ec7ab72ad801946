include_guard()

function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import jsonschema, selenium" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The first python3 on PATH may not be the one that the system's packages serve.
find_program(TEST_PYTHON python3 VALIDATOR has_test_modules)

# detent_python_test(NAME) has CTest run NAME_test.py, in the current folder, against the real program.
function(detent_python_test name)
  set(python python3)
  if(TEST_PYTHON)
    set(python ${TEST_PYTHON})
  endif()
  add_test(NAME ${name} COMMAND ${python} -B -m unittest ${name}_test WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
                       "DETENT_PROGRAM=$<TARGET_FILE:detent_program>;PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
endfunction()
